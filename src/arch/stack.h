/* Calls a function on other memory than the thread's own stack. */
#ifndef STREW_ARCH_STACK_H
#define STREW_ARCH_STACK_H

/* `left` is the top of what is free on the stack that was left, and can be a `top` in turn. */
typedef void strew_stack_fn(void *argument, void *left);

/* The stack grows down from `top`, which is aligned to 16 bytes. The label keeps Apple's compilers
 * from putting an underscore before the name. */
void strew_call_on_stack(void *argument, strew_stack_fn *run,
                         void *top) __asm__("strew_call_on_stack");

#endif
