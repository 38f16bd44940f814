/* Arm's MPS2 boards, as QEMU models them. Their largest memory stands in for flash; the build says where it is. */
MEMORY
{
    BOOT (r) : ORIGIN = 0x00000000, LENGTH = 1K
    FLASH (rx) : ORIGIN = flash_origin, LENGTH = 16M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

/* The stack lies below the data, so that an overflow faults and overwrites nothing. */
stack_top = ORIGIN(RAM) + 2M;

SECTIONS
{
    .vectors : { KEEP(*(.vectors)) } > BOOT
    .text : { *(.text*) } > FLASH
    .rodata : { *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .data stack_top : ALIGN(4)
    {
        data_start = .;
        *(.data*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4)
    {
        bss_start = .;
        *(.bss* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM AT > RAM
}
