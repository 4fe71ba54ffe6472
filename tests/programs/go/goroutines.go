// Stacks that grow and move, faults that become panics, pre-emption, and a child process.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
)

func deep(n int) int {
	var room [64]int
	if n == 0 {
		return extra()
	}
	room[n%64] = n
	return deep(n-1) + room[n%64]
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println("ready")
		fmt.Scanln()
	}
	var group sync.WaitGroup
	sums := make([]int, 8)
	for i := range sums {
		group.Add(1)
		go func(sum *int) {
			defer group.Done()
			defer func() { recover() }()
			*sum = deep(20000)
			var nowhere *int
			*nowhere = 1
		}(&sums[i])
	}
	group.Wait()
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(sums, string(output), err, os.Getenv("LD_PRELOAD"))
}
