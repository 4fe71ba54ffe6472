"""A function is matched by any of its names, and its types are those of the name that is shown."""

import pytest

from harness.commands import run, uktrace
from harness.programs import PROGRAMS, compile_to
from harness.targets import varies
from harness.tracing import Tracer

FOLDING = "-g -ffunction-sections -Wl,--icf=all -fuse-ld="
FOLDERS = [pytest.param("gcc", f"-fno-ipa-icf -fno-ipa-cp {FOLDING}{linker}", id=f"gcc-{linker}")
           for linker in ("lld", "gold", "mold")] + [
               pytest.param("clang", f"{FOLDING}{linker}", id=f"clang-{linker}")
               for linker in ("lld", "mold")]


def line_of(text):
    return (PROGRAMS / "aliases.cc").read_text().split(text)[0].count("\n") + 1


@varies("options", "graph", first=4)
@pytest.mark.parametrize("options, graph", [
    ("-F public_name", "public_name() {\n  helper();\n} /* public_name */"),
    ("-F ^public_", "public_name() {\n  helper();\n} /* public_name */"),
    ("-F impl", "impl() {\n  helper();\n} /* impl */"),
    ("-P public_name", "public_name();"),
    ("-T public_name@filter,depth=1", "public_name();"),
    ("-P impl -A public_name -R public_name", "public_name(1) = 6;"),
    ("-P impl -P helper -U public_name", "helper();"),
    ("-P impl -P helper -P weigh -N public_name", "weigh();"),
    ("-F _ZN6WeightC1El", "Weight::Weight();"),
    ("-F _ZN6WeightC2El", "Weight::Weight();"),
])
def test_alias_works_when_recording(trace, options, graph):
    traced = trace("aliases.cc", options, flags="-g")
    assert traced.graph == graph
    assert "matches" not in traced.notices


def test_alias_works_when_reading_without_the_program(trace, tmp_path):
    program = compile_to(tmp_path / "aliases", PROGRAMS / "aliases.cc")
    traced = trace(program)
    program.unlink()
    assert traced.read_with("-F public_name").graph == "impl() {\n  helper();\n} /* impl */"
    assert "helper" not in traced.read_with("-N public_name").counts
    assert "helper" in traced.show("graph public_name")
    assert "impl" in traced.show("explain public_name")


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", FOLDERS)
def test_folded_function_has_the_types_and_the_line_of_its_name(build, cc, flags):
    def shown(options):
        return Tracer(build, "mcount")("aliases.cc", options, flags=flags, cc=cc)

    name_of = shown("-a --srcline -F name_of")
    assert name_of.graph == "name_of(0x3e8) = 0x3e8;"
    assert f"aliases.cc:{line_of('char *name_of')} " in name_of.show("replay --srcline")
    assert ", 0x3e8);" in shown("-a -F Label::Label").replay
    weigh = shown("-a --srcline -F weigh")
    # mold 2 leaves a folded function neither a symbol nor an address in its DWARF.
    if "mold" in flags and " weigh\n" not in run("nm", build("aliases.cc", flags, cc)).output:
        assert "matches" in weigh.notices and not weigh.counts
        return
    assert weigh.graph == "weigh(1000) = 1000;"
    assert f"aliases.cc:{line_of('long weigh')} " in weigh.show("replay --srcline")
    assert ", 1000);" in shown("-a -F Weight::Weight").replay
    assert shown("-F weigh -A weigh@arg1/i -A name_of@arg1/x").graph == "weigh(1000);"


def test_local_functions_that_gcc_folds(trace, tmp_path):
    source = tmp_path / "twins.c"
    source.write_text("""
        static __attribute__((noinline)) int skip(int *p) { return p != 0; }
        static __attribute__((noinline)) int is_given(char *p) { return p != 0; }
        int main(int argc, char **argv) { return skip(0) + is_given(argv[1]) != 1; }
    """)
    program = compile_to(tmp_path / "twins", source, "-g -fno-ipa-cp -fno-ipa-sra")
    assert 'is_given("word") = 1;' in trace(program, "-a -F is_given", args="word").replay


def test_versioned_symbol(trace, tmp_path):
    (tmp_path / "versions").write_text("V1 { }; V2 { } V1;")
    (tmp_path / "lib.c").write_text("""
        int scale_new(int n) { return n * 7; }
        __asm__(".symver scale_new, scale@@V2");
    """)
    (tmp_path / "main.c").write_text("int scale(int); int main(void) { return scale(2) != 14; }")
    library = compile_to(tmp_path / "libscale.so", tmp_path / "lib.c",
                         "-g -shared -fPIC -Wl,--version-script=versions")
    program = compile_to(tmp_path / "main", tmp_path / "main.c", library)
    for name in "scale", "scale_new":
        assert trace(program, f"-a --no-libcall -P {name}@libscale").graph == f"{name}(2) = 14;"


def test_shared_code_is_pointed_out(trace):
    traced = trace("aliases.cc", flags=f"-fno-ipa-icf {FOLDING}lld")
    assert "weigh also stands for name_of" in uktrace("report -F weigh -d", traced.path).notices
    assert "stands for" not in uktrace("report -F helper -d", traced.path).notices
    assert ": weigh = name_of (size" in traced.show("info --symbols")
