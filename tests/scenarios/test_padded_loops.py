"""clang 19 begins a function so when it has room for a patch, and aligns a loop behind that."""


def test_loop_behind_nops_is_entered_once_a_call(trace):
    assert trace("padded_loop.c").graph == """
        main() {
          with_room();
          aligned();
          with_room();
          aligned();
        } /* main */
    """
