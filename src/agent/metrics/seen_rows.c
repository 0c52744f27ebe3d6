#include "agent/metrics/seen_rows.h"

#define ROUNDED_BITS 12

struct earlier_row {
    uint64_t hash;
    size_t count;
};

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *data, size_t len)
{
    for (size_t i = 0; i < len; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t seen_rows_hash(struct span name, struct span value)
{
    char text[64] = "";
    char *end = text;
    if (span_len(value) == 0 || span_equals(value, "null"))
        return 0;
    if (span_len(value) < sizeof(text))
        memcpy(text, value.at, span_len(value));

    /* The last bits are rounded off, because pandas may change them when it reads and rewrites a
     * file. */
    union {
        double real;
        uint64_t bits;
    } number = { strtod(text, &end) };
    uint64_t rounded = (number.bits + (1 << (ROUNDED_BITS - 1))) >> ROUNDED_BITS;
    uint64_t hash = hash_bytes(UINT64_C(0xcbf29ce484222325), name.at, span_len(name));
    hash = end > text && !*end ? hash_bytes(hash, &rounded, sizeof(rounded))
                               : hash_bytes(hash, value.at, span_len(value));

    /* Without this mixing step, different rows would too often have the same sum. */
    hash = (hash ^ hash >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ hash >> 29;
}

static int compare_rows(const void *a, const void *b)
{
    uint64_t first = ((const struct earlier_row *)a)->hash;
    uint64_t second = ((const struct earlier_row *)b)->hash;
    return (first > second) - (first < second);
}

bool seen_rows_add(struct seen_rows *seen, uint64_t hash)
{
    if (seen->row_count < SEEN_ROWS_MAX_ROWS)
        PUSH(seen->rows, seen->row_count, hash);
    struct earlier_row key = { .hash = hash };
    struct earlier_row *found =
        seen->earlier_count == 0
            ? NULL
            : bsearch(&key, seen->earlier, seen->earlier_count, sizeof(key), compare_rows);
    if (found && found->count > 0) {
        found->count--;
        return true;
    }
    seen->has_new_row = true;
    return false;
}

void seen_rows_restart(struct seen_rows *seen)
{
    /* A file with no new row may have been read half written, so its missing rows are kept. */
    size_t len = seen->has_new_row ? 0 : seen->earlier_count;
    struct earlier_row *all = xrealloc(seen->earlier, (len + seen->row_count + 1) * sizeof(*all));
    for (size_t i = 0; i < seen->row_count; i++)
        all[len++] = (struct earlier_row){ seen->rows[i], 1 };
    qsort(all, len, sizeof(*all), compare_rows);

    size_t kept = 0;
    for (size_t i = 0; i < len; i++) {
        if (kept > 0 && all[kept - 1].hash == all[i].hash)
            all[kept - 1].count += all[i].count;
        else
            all[kept++] = all[i];
    }
    free(seen->rows);
    *seen = (struct seen_rows){ .earlier = all, .earlier_count = kept };
}

size_t seen_rows_count_missing(const struct seen_rows *seen)
{
    size_t missing = 0;
    for (size_t i = 0; i < seen->earlier_count; i++)
        missing += seen->earlier[i].count;
    return missing;
}

void seen_rows_free(struct seen_rows *seen)
{
    free(seen->rows);
    free(seen->earlier);
    *seen = (struct seen_rows){ 0 };
}
