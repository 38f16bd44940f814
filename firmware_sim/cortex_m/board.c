/* A bare Cortex-M4F or M7: vector table, start-up, and a link to the vehicle through semihosting. */
#include <stdint.h>

#include "board.h"

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88u)
#define FPU_FULL_ACCESS (0xFu << 20)
#define MPU_CONTROL (*(volatile uint32_t *)0xE000ED94u)
#define MPU_REGION_BASE (*(volatile uint32_t *)0xE000ED9Cu)
#define MPU_REGION_ATTRIBUTES (*(volatile uint32_t *)0xE000EDA0u)
#define MPU_ON_WITH_DEFAULT_MAP 5u
#define NO_ACCESS_TO_256_MB ((27u << 1) | 1u)
#define BELOW_THE_STACK 0x10000000u

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_READ = 0x06, SYS_EXIT_EXTENDED = 0x20 };
enum { OPEN_TO_READ = 0, OPEN_TO_WRITE = 4, APPLICATION_EXIT = 0x20026, FAULTED = 70 };

extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[]; /* from link.ld */

static long input, output;

static long semihost(long operation, long first, long second, long third)
{
    const long arguments[] = {first, second, third};
    register long r0 __asm__("r0") = operation;
    register const long *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* Semihosting returns the number of bytes that it did not move. */
long board_receive(void *bytes, long size)
{
    return size - semihost(SYS_READ, input, (long)bytes, size);
}

long board_send(void *bytes, long size)
{
    return size - semihost(SYS_WRITE, output, (long)bytes, size);
}

__attribute__((noinline)) static void stop(int status)
{
    for (;;) {
        semihost(SYS_EXIT_EXTENDED, APPLICATION_EXIT, status, 0);
    }
}

static void on_fault(void)
{
    __asm__ volatile("msr msp, %0" : : "r"(stack_top)); /* the fault may be that the stack ran out */
    stop(FAULTED);
}

void board_start(void)
{
    /* The FPU is off at reset, and its first instruction would fault. */
    COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
    /* The board ignores a write below its RAM, so a stack overflow would go unnoticed. */
    MPU_REGION_BASE = BELOW_THE_STACK;
    MPU_REGION_ATTRIBUTES = NO_ACCESS_TO_256_MB;
    MPU_CONTROL = MPU_ON_WITH_DEFAULT_MAP;
    __asm__ volatile("dsb\n\tisb" ::: "memory");

    /* Volatile, or the compiler would link library routines that the controller may not need. */
    const uint32_t *initial = data_image;
    for (volatile uint32_t *word = data_start; word < &data_end[0]; word++) {
        *word = *initial++;
    }
    for (volatile uint32_t *word = bss_start; word < &bss_end[0]; word++) {
        *word = 0u;
    }

    input = semihost(SYS_OPEN, (long)":tt", OPEN_TO_READ, 3);
    output = semihost(SYS_OPEN, (long)":tt", OPEN_TO_WRITE, 3);
    stop(control_loop());
}

/* No interrupt is enabled, and every other fault escalates to a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void);
    void (*non_maskable_interrupt)(void);
    void (*hard_fault)(void);
} vectors = {stack_top, board_start, on_fault, on_fault};
