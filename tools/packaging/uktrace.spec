%bcond_without python
%bcond_without luajit
%bcond_without ncurses

%global settings PREFIX=%{_prefix} BINDIR=%{_bindir} LIBDIR=%{_libdir} DATADIR=%{_datadir} \\\
    MANDIR=%{_mandir} DOCDIR=%{_docdir}/%{name} WITH_PYTHON=%[%{with python} ? "yes" : "no"] \\\
    WITH_LUAJIT=%[%{with luajit} ? "yes" : "no"] WITH_NCURSES=%[%{with ncurses} ? "yes" : "no"]
%global python_version %(pkg-config --modversion python3-embed 2>/dev/null || echo 3)

# The runtime is private, and the loader is given its path.
%global __provides_exclude_from ^%{_libdir}/%{name}/

Name:           uktrace
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Function-graph tracer for programs as they were shipped
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  python3
BuildRequires:  pkgconfig(libbpf) >= 1.1
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(zlib)
%ifarch x86_64
BuildRequires:  zydis-devel >= 4
%else
BuildRequires:  pkgconfig(capstone)
%endif
%if %{with ncurses}
BuildRequires:  pkgconfig(ncursesw)
%endif

# These are loaded only when they are needed, so rpmbuild does not see them.
%if %{with python}
BuildRequires:  pkgconfig(python3-embed)
Recommends:     libpython%{python_version}.so.1.0()(64bit)
%endif
%if %{with luajit}
BuildRequires:  pkgconfig(luajit)
Recommends:     libluajit-5.1.so.2()(64bit)
%endif
Suggests:       libdebuginfod.so.1()(64bit)
Suggests:       less

%description
uktrace shows what a Linux program did, call by call, and why it waited. It
traces optimised C, C++, Rust and Python programs without recompiling them, and
attaches to running processes.

With privilege it uses BPF, and loads nothing into the process. Without, it
patches the program in memory. It takes uftrace's commands and prints its
layout.

%prep
%setup -q

%build
%set_build_flags
%make_build %{settings} all manual

%install
%set_build_flags
%make_install %{settings}
# rpmbuild strips only the files that can be executed.
chmod 755 %{buildroot}%{_libdir}/%{name}/libuktrace.so

%check
tools/packaging/check %{buildroot}%{_bindir}/uktrace

%files
%{_bindir}/uktrace
%{_libdir}/%{name}/
%{_mandir}/man1/uktrace*.1*
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/zsh/
%dir %{_docdir}/%{name}
%license %{_docdir}/%{name}/LICENSE
%doc %{_docdir}/%{name}/*.*
%doc %{_docdir}/%{name}/examples/

%changelog
* @DATE@ The uktrace authors <maintainers@users.noreply.uktrace.example> - @VERSION@-1
- Package version @VERSION@.
