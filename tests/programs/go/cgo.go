package main

// #include <stdlib.h>
import "C"

func extra() int { return int(C.labs(-4)) }

//export Deep
func Deep(n C.int) C.int { return C.int(deep(int(n))) }
