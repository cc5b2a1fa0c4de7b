/* makecontext would do this, but musl lacks it and Apple has deprecated it. The frame pointer keeps
 * the old stack, and the directives let a debugger find its way back there. */
#include "arch/stack.h"

#if defined(__APPLE__)
#define KEEP_PRIVATE ".private_extern strew_call_on_stack\n"
#else
#define KEEP_PRIVATE ".hidden strew_call_on_stack\n.type strew_call_on_stack, %function\n"
#endif

// clang-format off
__asm__(".text\n"
        ".globl strew_call_on_stack\n"
        KEEP_PRIVATE
        ".p2align 4\n"
        "strew_call_on_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rsi, %rax\n"
        "mov %rsp, %rsi\n"
        "mov %rdx, %rsp\n"
        "call *%rax\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, #-16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa w29, 16\n"
        ".cfi_offset w30, -8\n"
        ".cfi_offset w29, -16\n"
        "mov x3, x1\n"
        "mov x1, sp\n"
        "mov sp, x2\n"
        "blr x3\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], #16\n"
#endif
        "ret\n"
        ".cfi_endproc\n");
// clang-format on
