#include "platform/kubernetes/quantity.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

struct unit {
    const char *suffix;
    double size;
};

static const struct unit units[] = {
    { "Ei", 0x1p60 }, { "Pi", 0x1p50 }, { "Ti", 0x1p40 }, { "Gi", 0x1p30 }, { "Mi", 0x1p20 },
    { "Ki", 0x1p10 }, { "E", 1e18 },    { "P", 1e15 },    { "T", 1e12 },    { "G", 1e9 },
    { "M", 1e6 },     { "k", 1e3 },     { "m", 1e-3 },    { "u", 1e-6 },    { "n", 1e-9 },
};

double quantity_parse(const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text)
        return NAN;
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (text_after(end, units[i].suffix))
            return number * units[i].size;
    return number;
}

char *quantity_from_bytes(int64_t bytes)
{
    const struct unit *best = &(struct unit){ "", 1 };
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (units[i].size > best->size && bytes % (int64_t)units[i].size == 0)
            best = &units[i];
    return xasprintf("%" PRId64 "%s", bytes / (int64_t)best->size, best->suffix);
}

char *quantity_from_millicpus(int64_t millicpus)
{
    if (millicpus % 1000 == 0)
        return xasprintf("%" PRId64, millicpus / 1000);
    return xasprintf("%" PRId64 "m", millicpus);
}
