#pragma once

#include "unit.h"

#include "base/buf.h"

/* Compares built text as it would be printed to a pipe. */
static inline void assert_plain(const struct buf *styled, const char *expected)
{
    AUTO(buf_free) struct buf plain = { 0 };
    for (const char *c = buf_str(styled); *c; c++) {
        if (*c == '\x1b')
            c += strcspn(c, "m");
        else
            buf_addc(&plain, *c);
    }
    assert_string_equal(buf_str(&plain), expected);
}
