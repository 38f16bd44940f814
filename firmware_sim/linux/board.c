/* AArch64 Linux: a static program that talks to the vehicle over its standard input and output. */
#include "board.h"

enum { SYS_READ = 63, SYS_WRITE = 64, SYS_EXIT = 93 };
enum { STANDARD_INPUT, STANDARD_OUTPUT };

static long system_call(long number, long first, long second, long third)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

long board_receive(void *bytes, long size)
{
    return system_call(SYS_READ, STANDARD_INPUT, (long)bytes, size);
}

long board_send(void *bytes, long size)
{
    return system_call(SYS_WRITE, STANDARD_OUTPUT, (long)bytes, size);
}

void board_start(void)
{
    system_call(SYS_EXIT, control_loop(), 0, 0);
}
