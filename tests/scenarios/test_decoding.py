"""Instructions that the decoder does not know."""


def test_function_with_an_unknown_instruction_is_left_alone(trace):
    traced = trace("unknown_instruction.c")
    assert traced.unprobed == ["newer"]
    assert traced.graph.paths == {"main": 1, "main/printf": 1}
