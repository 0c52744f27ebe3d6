#include "spec/sweep/methods.h"

#define ROW(id, name, learns, ...) [id] = { name, learns },

static const struct {
    const char *name;
    bool learns;
} methods[] = { SEARCH_METHODS(ROW) };

const char *spec_method_name(enum spec_method method)
{
    return methods[method].name;
}

bool spec_method_learns(enum spec_method method)
{
    return methods[method].learns;
}
