"""The fence reads the kernel's structures, and a loan depends on how it restarts system calls."""

from harness.commands import UKTRACE, run
from harness.tracing import Recording, Tracer

# Starts "$1" with its arguments, to be driven through descriptors 3 and 4.
START = """
    mkfifo /run/orders /run/answers /run/notices
    trap 'rm /run/orders /run/answers /run/notices' EXIT
    nice -n 19 "$@" </run/orders >/run/answers & exec 3>/run/orders 4</run/answers
    read pid <&4
    """


def test_runtime_is_injected_into_a_sleeping_process(guest, build):
    script = START + """
        "$0" record --engine=mcount -a -p $pid 2>/run/notices 3>&- & exec 5</run/notices
        read notice <&5; echo "${notice%% process*}"
        echo 3 1.5 >&3; read answer <&4; echo $answer
        kill -TERM $!; cat <&5; wait $!
        echo 2 2 >&3; read answer <&4; echo $answer
        """
    result = run(guest, ["sh", "-c", script, UKTRACE, build("calculator.c", "-g")])
    assert result.output == "uktrace: tracing\n4.5\n4\n"
    assert "|   serve() { /* begun earlier */" in Recording().replay
    assert "|     scale(3, 1.500000) = 4.500000;" in Recording().replay


def test_busy_process_stays_correct(guest, build):
    script = START + """
        for round in 1 2; do
            "$0" record --engine=mcount --duration 1ms -P thrower -P post -p $pid 3>&- || exit
            echo go >&3; read answer <&4; echo $answer
        done
        """
    result = run(guest, ["sh", "-c", script, UKTRACE, build("restless.cc", "-pthread"), 12])
    assert result.output == "ok\nok\n"
    assert "keeps its patches" not in result.stderr


def test_runtime_is_injected_into_a_static_program(guest, build):
    traced = Tracer(build, "mcount")("nested.c", flags="-static", under=guest)
    assert traced.facts["engine"].startswith("mcount")
    assert traced.graph.only("main a b c leaf").paths["main/a/b/c/leaf"] == 1
