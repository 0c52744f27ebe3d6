/* The program that a command starts, as far as its words tell without a task. */
#pragma once

#include "spec/spec.h"

/* Each text is the spec's, or NULL. */
struct program {
    const char *executable;  /* the first word after any `env`, unless a placeholder gives it */
    bool is_python;          /* that word is Python */
    const char *script;      /* the file that an interpreter is given */
    const char *module;      /* or the one after -m */
    const struct node *node; /* where the last of those three was written */
};

/* All is NULL for a `script`. */
struct program program_of(const struct spec *spec);
