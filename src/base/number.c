#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

bool number_parse_int(const char *text, int64_t *out)
{
    if (!isdigit((unsigned char)text[*text == '-' || *text == '+']))
        return false;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0')
        return false;
    *out = value;
    return true;
}

/* Writes the shortest exact form in exponent notation, and returns its count of digits. */
static int shortest_digits(double value, char text[32])
{
    /* Fifteen digits hold any shorter form, padded with zeros, unless the value is subnormal. */
    int digits = fpclassify(value) == FP_SUBNORMAL ? 1 : 15;
    for (;; digits++) {
        snprintf(text, 32, "%.*e", digits - 1, value);
        if (digits == 17 || strtod(text, NULL) == value)
            break;
    }
    int padded = digits;
    for (const char *last = strchr(text, 'e') - 1; digits > 1 && *last == '0'; last--)
        digits--;
    if (digits < padded)
        snprintf(text, 32, "%.*e", digits - 1, value);
    return digits;
}

/* Most numbers were printed with a few decimals, and need no search for their digits. Both sides of
 * the division are exact, so it rounds just as reading the text would. */
static bool add_short_decimal(struct buf *out, double value)
{
    double size = fabs(value);
    int decimals = 1;
    int64_t scale = 10;
    for (;; decimals++, scale *= 10) {
        if (size < 1e-4 || decimals > 15 || size * (double)scale >= 1e15)
            return false;
        if (rint(size * (double)scale) / (double)scale == size)
            break;
    }
    char text[32];
    char *start = text + sizeof(text);
    int64_t digits = llrint(size * (double)scale);
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (value < 0)
        *--start = '-';
    buf_add(out, start, (size_t)(text + sizeof(text) - start));
    return true;
}

void number_add_real(struct buf *out, double value)
{
    if (!isfinite(value)) {
        buf_adds(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    if (add_short_decimal(out, value))
        return;
    char text[32];
    int digits = shortest_digits(value, text);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        buf_adds(out, text);
    else
        buf_addf(out, "%.*f", MAX(digits - 1 - exponent, 1), value);
}

void number_add_duration(struct buf *out, int64_t duration_ms)
{
    int64_t ms = MAX(duration_ms, 0);
    if (ms < SECOND_MS)
        buf_addf(out, "%" PRId64 "ms", ms);
    else if (ms < 10 * SECOND_MS && ms % SECOND_MS >= 100)
        buf_addf(out, "%" PRId64 ".%" PRId64 "s", ms / SECOND_MS, ms % SECOND_MS / 100);
    else if (ms < MINUTE_MS)
        buf_addf(out, "%" PRId64 "s", ms / SECOND_MS);
    else if (ms < HOUR_MS)
        buf_addf(out, "%" PRId64 "m%02" PRId64 "s", ms / MINUTE_MS, ms % MINUTE_MS / SECOND_MS);
    else if (ms < DAY_MS)
        buf_addf(out, "%" PRId64 "h%02" PRId64 "m", ms / HOUR_MS, ms % HOUR_MS / MINUTE_MS);
    else
        buf_addf(out, "%" PRId64 "d%02" PRId64 "h", ms / DAY_MS, ms % DAY_MS / HOUR_MS);
}

void number_add_bytes(struct buf *out, int64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    bool whole = amount >= 100 || amount == (double)(int)amount;
    buf_addf(out, "%.*f %s", whole ? 0 : 1, amount, units[unit]);
}
