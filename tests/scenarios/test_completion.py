"""Completion, as typed into the real shells."""

import re
from pathlib import Path

import pytest

from harness.commands import on_terminal, read_until
from harness.manual import commands, make_manual, options_of
from harness.targets import unsanitized

# Ctrl-T prints the line between marks and empties it. Ctrl-A puts all candidates into it.
SHELLS = {
    "bash": ("bash --noprofile --rcfile {rc} -i", r"""
        source {folder}/uktrace.bash
        PS1='<ready>'
        show() {{ printf '<%s>%s<%s>' line "$READLINE_LINE" end; READLINE_LINE=; }}
        bind -x '"\C-t": show'
        bind '"\C-a": insert-completions'
    """),
    "zsh": ("zsh --no-globalrcs -i", r"""
        fpath=({folder} $fpath)
        autoload compinit && compinit -uD
        PS1='<ready>'
        show() {{ printf '<%s>%s<%s>' line "$BUFFER" end; BUFFER=; }}
        zle -N show
        zle -C all complete-word _generic
        zstyle ':completion:all:*' completer _all_matches _complete
        zstyle ':completion:all:*' insert true
        bindkey -e '^T' show '^A' all
    """),
    "fish": ("fish --no-config --private -i -C 'source {rc}'", r"""
        source {folder}/uktrace.fish
        function fish_prompt; printf '<ready>'; end
        bind \t complete
        bind \ct 'printf "<%s>%s<%s>" line "$(commandline)" end; commandline ""'
        bind \ca 'commandline -t -- "$(complete -C | cut -f1 | string join " ")"'
    """),
}


@pytest.fixture(scope="module")
def completions(tmp_path_factory):
    return make_manual(tmp_path_factory.mktemp("manual")) / "completions"


@pytest.fixture(params=SHELLS)
def typing(request, completions, tmp_path_factory):
    """Gives the command line after some keys."""
    Path("traces").mkdir()
    Path("first.data").touch()
    Path("two words").touch()
    Path("program").touch(0o755)
    home = tmp_path_factory.mktemp("home")
    command, setup = SHELLS[request.param]
    (home / ".zshrc").write_text(setup.format(folder=completions))
    with on_terminal(command.format(rc=home / ".zshrc"),
                     env={"HOME": str(home), "TERM": "xterm"}) as (_, terminal):
        read_until(terminal.fileno(), b"<ready>")

        def type_in(keys):
            terminal.write(f"uktrace {keys}\x14".encode())
            shown = read_until(terminal.fileno(), b"<end>")
            assert not re.search("not found|Unknown command|bad |rror", shown), shown
            return shown.split("<line>uktrace ")[1].removesuffix("<end>").rstrip(" ,")

        yield type_in


COMPLETED = {
    "repl": "replay",
    "--no-pager -D 3 repl": "--no-pager -D 3 replay",
    "-F record repl": "-F record replay",
    "replay --no-me": "replay --no-merge",
    "graph main --srcl": "graph main --srcline",
    "record --engine=m": "record --engine=mcount",
    "record -T f@depth=1 --engine b": "record -T f@depth=1 --engine bpf",
    "--probes=cl": "--probes=classic",
    "--diff-policy fu": "--diff-policy full",
    "report --format=j": "report --format=json",
    "dump --format=pe": "dump --format=perfetto",
    "replay -f tid,ela": "replay -f tid,elapsed",
    "replay -f +mod": "replay -f +module",
    "report --sort=call,si": "report --sort=call,size",
    "replay -d fi": "replay -d first.data",
    "replay --data=fi": "replay --data=first.data",
    "replay -d two": r"replay -d two\ words",
    "recv -d t": "recv -d traces/",
    "replay --with-syms=t": "replay --with-syms=traces/",
    "record ./pro": "record ./program",
    "record --sample ./pro": "record --sample ./program",
    "-- ./pro": "-- ./program",
    "record sha512s": "record sha512sum",
    "record ./program fi": "record ./program first.data",
}

# Nothing fits here.
LEFT_ALONE = ["info --no-me", "replay --format=pe", "replay -D fi", "replay fi", "replay repo",
              "record ./program --eng", "record -- --eng", "replay --with-syms fi"]


@unsanitized
def test_tab_completes_what_fits_at_the_cursor(typing):
    expected = {**COMPLETED, **{line: line for line in LEFT_ALONE}}
    typed = {line: typing(line + "\t") for line in expected}
    assert not [result for line, result in typed.items() if result != expected[line]]


def test_candidates_are_the_commands_and_the_options_of_each(typing):
    assert set(typing("\x01").split()) == set(commands())
    for command in commands():
        assert set(typing(f"{command} -\x01").split()[1:]) == options_of(command)
