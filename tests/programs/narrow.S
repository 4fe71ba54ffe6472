/* A 32-bit program for x86 or ARM, which needs no library. It exits with 7. */
	.globl _start
_start:
#ifdef __arm__
	mov r0, #7
	mov r7, #1
	svc #0
#else
	mov $7, %ebx
	mov $1, %eax
	int $0x80
#endif
