/* Reads Python numbers, and nested lists and tuples of numbers, as NumPy would but more quickly. */
#ifndef STREW_BINDING_LITERALS_H
#define STREW_BINDING_LITERALS_H

#include "objects.h"
#include "operand.h"

void describe_integer(int64_t value, operand *result);

/* The operand has the type that NumPy would choose. Returns false with no error for any other
 * object, for an empty or ragged list, and wherever that type would not hold a number exactly. */
bool describe_literal(references *held, PyObject *object, operand *result);

#endif
