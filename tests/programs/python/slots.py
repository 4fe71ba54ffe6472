"""Keeps a value in one code object's extra slot, and prints what its release function gets."""

import ctypes


def api(old, new):
    return getattr(ctypes.pythonapi, new, None) or getattr(ctypes.pythonapi, old)


released = []
release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(released.append)
slot = api("_PyEval_RequestCodeExtraIndex", "PyUnstable_Eval_RequestCodeExtraIndex")(release)
unmarked, marked = eval("lambda: 1"), eval("lambda: 2")
unmarked(), marked()
api("_PyCode_SetExtra", "PyUnstable_Code_SetExtra")(
    ctypes.py_object(marked.__code__), ctypes.c_ssize_t(slot), ctypes.c_void_p(7))
marked()
del unmarked, marked
print(released)
