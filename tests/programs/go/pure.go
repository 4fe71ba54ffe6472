package main

func extra() int { return 4 }
