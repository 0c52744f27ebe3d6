#include "agent/usage/nvidia_smi.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define QUOTED_BYTES 120
#define MAX_MIB (64 * MIB)

struct row {
    const char *index;
    const char *uuid;
    int64_t total_mib;
    int64_t used_mib;
    int64_t percent;
};

/* A field that the driver cannot report is some words in brackets. */
static bool cut_last_number(char *line, int64_t limit, int64_t *out)
{
    char *comma = strrchr(line, ',');
    if (!comma)
        return false;
    *comma = '\0';
    const char *field = comma + 1 + strspn(comma + 1, " ");
    *out = USAGE_UNKNOWN;
    return *field == '[' || text_equal(field, "N/A") ||
           (number_parse_int(field, out) && *out >= 0 && *out <= limit);
}

/* Parses from both ends, because the GPU's name in the middle may hold commas. */
static bool read_row(char *line, struct row *row)
{
    row->index = strsep(&line, ",");
    const char *uuid = strsep(&line, ",");
    if (!line)
        return false;
    row->uuid = uuid + strspn(uuid, " ");
    return text_after(row->uuid, "GPU-") && cut_last_number(line, 100, &row->percent) &&
           cut_last_number(line, MAX_MIB, &row->used_mib) &&
           cut_last_number(line, MAX_MIB, &row->total_mib);
}

static bool is_named(const struct row *row, const struct strlist *names)
{
    for (size_t i = 0; i < names->len; i++)
        if (text_equal(names->items[i], row->index) ||
            (text_after(names->items[i], "GPU-") && text_after(row->uuid, names->items[i])))
            return true;
    return false;
}

static void add_known(int64_t *sum, int64_t part, int64_t unit)
{
    *sum = *sum == USAGE_UNKNOWN || part == USAGE_UNKNOWN ? USAGE_UNKNOWN : *sum + part * unit;
}

static void split(const char *text, const char *separators, struct strlist *out)
{
    for (size_t len; (len = strcspn(text += strspn(text, separators), separators)); text += len)
        strlist_push(out, xstrndup(text, len));
}

static void explain_absence(const char *unparsed_line, const char *visible, struct buf *problem)
{
    if (visible && strstr(visible, "MIG-")) {
        buf_adds(problem, "nvidia-smi has no readings for a MIG instance");
    } else if (unparsed_line) {
        buf_adds(problem, "nvidia-smi says: ");
        text_add_printable(problem, unparsed_line, strnlen(unparsed_line, QUOTED_BYTES));
    } else {
        buf_adds(problem, "nvidia-smi does not list the worker's GPU");
    }
}

void nvidia_smi_read(const char *report, const char *visible, struct usage *usage,
                     struct buf *problem)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    AUTO(strlist_free) struct strlist lines = { 0 };
    split(visible ? visible : "", ", ", &names);
    split(report, "\r\n", &lines);

    const char *unparsed_line = NULL;
    int64_t found = 0;
    bool lacks_row = false;
    usage->gpu_percent = usage->gpu_memory_bytes = usage->gpu_memory_total_bytes = 0;
    for (size_t i = 0; i < lines.len; i++) {
        AUTO_FREE char *line = xstrdup(lines.items[i]);
        struct row row;
        if (!read_row(line, &row)) {
            unparsed_line = unparsed_line ? unparsed_line : lines.items[i];
            lacks_row = lacks_row || (!visible && strstr(lines.items[i], ", GPU-"));
        } else if (!visible || is_named(&row, &names)) {
            found++;
            add_known(&usage->gpu_percent, row.percent, 1);
            add_known(&usage->gpu_memory_bytes, row.used_mib, MIB);
            add_known(&usage->gpu_memory_total_bytes, row.total_mib, MIB);
        }
    }

    if (found == 0 || found < (int64_t)names.len || lacks_row) {
        usage->gpu_percent = usage->gpu_memory_bytes = usage->gpu_memory_total_bytes =
            USAGE_UNKNOWN;
        explain_absence(unparsed_line, visible, problem);
    } else if (usage->gpu_percent == USAGE_UNKNOWN) {
        buf_adds(problem, "nvidia-smi gives no utilisation for this GPU, as under MIG");
    } else {
        usage->gpu_percent = (usage->gpu_percent + found / 2) / found;
        if (usage->gpu_memory_bytes == USAGE_UNKNOWN ||
            usage->gpu_memory_total_bytes == USAGE_UNKNOWN)
            buf_adds(problem, "nvidia-smi gives no memory figures for this GPU");
    }
}
