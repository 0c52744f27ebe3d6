#include "spec/quantity.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "yaml/expect.h"

/* Leaves room to add an amount to a time, or to multiply it by a count of tasks. */
#define MAX_AMOUNT 0x1p50

#define DIGITS "0123456789"
#define MAX_DIGITS 18

/* A table of these ends with the unit of a bare number, whose suffix is empty. A suffix comes
 * before any shorter one that it starts with. */
struct unit {
    const char *suffix;
    double size;
};

static const struct unit time_units[] = {
    { "ms", 1 },      { "s", SECOND_MS }, { "m", MINUTE_MS },
    { "h", HOUR_MS }, { "d", DAY_MS },    { "", SECOND_MS },
};

static const struct unit cpu_units[] = { { "m", 1 }, { "", 1000 } };

static const struct unit memory_units[] = {
    { "Ki", 0x1p10 }, { "Mi", 0x1p20 }, { "Gi", 0x1p30 }, { "Ti", 0x1p40 }, { "k", 1e3 },
    { "M", 1e6 },     { "G", 1e9 },     { "T", 1e12 },    { "", 1 },
};

/* Reads one number and its unit, and moves `*text` past them. NaN if there is no number. */
static double scan_amount(const char **text, const struct unit *unit)
{
    char *end;
    double number = strtod(*text, &end);
    if (end == *text || (size_t)(end - *text) > strspn(*text, "0123456789.eE+"))
        return NAN;
    while (!text_after(end, unit->suffix))
        unit++;
    *text = end + strlen(unit->suffix);
    return number * unit->size;
}

static double whole_amount(const struct node *node, const struct unit *units)
{
    const char *text = node->text ? node->text : "";
    double amount = scan_amount(&text, units);
    return *text == '\0' ? amount : NAN;
}

static bool in_range(double amount)
{
    return amount >= 1 && amount <= MAX_AMOUNT;
}

/* Every part but a lone number needs its unit, since 1h30 could mean minutes or seconds. */
static double sum_of_parts(const char *text)
{
    double total = 0;
    while (*text) {
        total += scan_amount(&text, time_units);
        if (isnan(total) || !isalpha((unsigned char)text[-1]))
            return NAN;
        text += *text == ' ';
    }
    return total;
}

int quantity_read_duration(const struct node *node, int64_t *out_ms, struct error *err)
{
    double ms = whole_amount(node, time_units);
    if (isnan(ms) && node->text)
        ms = sum_of_parts(node->text);
    if (!in_range(ms))
        return expected(err, node, "a time above zero, such as 90, 500ms, 30s, 1h30m or 2d");
    *out_ms = llround(ms);
    return 0;
}

int quantity_read_delay(const struct node *node, int64_t *out_ms, struct error *err)
{
    if (whole_amount(node, time_units) == 0)
        *out_ms = 0;
    else if (quantity_read_duration(node, out_ms, err) < 0)
        return expected(err, node, "a time such as 0, 500ms, 30s or 5m");
    return 0;
}

int quantity_read_cpu(const struct node *node, int64_t *out_millicpus, struct error *err)
{
    double millicpus = whole_amount(node, cpu_units);
    if (!in_range(millicpus))
        return expected(err, node, "a number of cores above zero, such as 4, 0.5 or 500m");
    *out_millicpus = llround(millicpus);
    return 0;
}

/* The letter of the unit that 16GB, 512m or a bare 16 probably stands for; or NUL. */
static char intended_unit(const char *suffix, double number)
{
    if (*suffix == '\0')
        return number < KIB ? 'G' : 'M';
    char letter = (char)toupper((unsigned char)suffix[strspn(suffix, " ")]);
    return letter && strchr("MGT", letter) ? letter : '\0';
}

int quantity_read_memory(const struct node *node, int64_t *out_bytes, struct error *err)
{
    double bytes = whole_amount(node, memory_units);
    if (in_range(bytes) && bytes >= 1e6) {
        *out_bytes = llround(bytes);
        return 0;
    }
    const char *text = node->text ? node->text : "";
    int digits = (int)strspn(text, "0123456789.");
    double number = strtod(text, NULL);
    char letter = intended_unit(text + digits, number);
    if (digits > 0 && number >= 1 && number < 1e6 && letter)
        return node_error(err, node, "\"%.64s\" %s; did you mean %.*s%ci?", text,
                          text[digits] ? "has no unit that Kubernetes uses for memory"
                                       : "would be that many bytes",
                          digits, text, letter);
    return expected(err, node, "a size of at least 1M, such as 512Mi, 16Gi or 2G");
}

static bool is_kubernetes_suffix(const char *suffix)
{
    if (!suffix[0])
        return true;
    if (!suffix[1])
        return strchr("numkMGTPE", suffix[0]) != NULL;
    if (text_equal(suffix + 1, "i"))
        return strchr("KMGTPE", suffix[0]) != NULL;
    const char *exponent = suffix + 1 + (suffix[1] == '-' || suffix[1] == '+');
    size_t digits = strspn(exponent, DIGITS);
    return strchr("eE", suffix[0]) && digits > 0 && digits <= 2 && !exponent[digits];
}

int quantity_check(const struct node *node, struct error *err)
{
    const char *text = node->text ? node->text : "";
    size_t whole = strspn(text, DIGITS);
    bool has_point = text[whole] == '.';
    size_t digits = whole + (has_point ? strspn(text + whole + 1, DIGITS) : 0);
    if (digits == 0 || digits > MAX_DIGITS || !is_kubernetes_suffix(text + digits + has_point))
        return expected(err, node, "an amount as Kubernetes writes it, such as 2, 500m or 1Gi");
    return 0;
}
