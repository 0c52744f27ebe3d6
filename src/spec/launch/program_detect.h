/* Works out which program and script a command starts, without filling in any placeholder. */
#pragma once

#include "spec/spec.h"

/* Each text belongs to the spec, and is NULL if it is not known. */
struct program {
    const char *executable;  /* the first word after any `env`, unless a placeholder gives it */
    bool is_python;          /* that word is Python */
    const char *script;      /* the file that an interpreter is given */
    const char *module;      /* or the one after -m */
    const struct node *node; /* where the script or module was written, or else the executable */
};

/* For a spec with a `script`, every field is NULL. */
struct program program_detect(const struct spec *spec);
