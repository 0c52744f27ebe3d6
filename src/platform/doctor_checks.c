#include "platform/doctor_checks.h"

#include <string.h>

#include "base/text.h"
#include "term/text_table.h"

static const struct {
    const char *word;
    enum style style;
} labels[] = {
    [DOCTOR_OK] = { "ok", STYLE_GREEN },
    [DOCTOR_WARNING] = { "warning", STYLE_YELLOW },
    [DOCTOR_PROBLEM] = { "problem", STYLE_RED },
};

/* Ends `text` after its cause, and returns the remedy or NULL. It cuts at the last semicolon, since
 * a cause may quote others. */
static const char *cut_remedy(char *text)
{
    char *last = NULL;
    for (char *at = text; (at = strstr(at, "; ")); at++)
        last = at;
    if (!last)
        return NULL;
    *last = '\0';
    return last + strlen("; ");
}

void doctor_checks_add(json_t *checks, enum doctor_state state, const char *name,
                       const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    AUTO_FREE char *message = buf_steal(&text);
    const char *remedy = state == DOCTOR_OK ? NULL : cut_remedy(message);
    json_array_append_new(checks,
                          json_pack("{ss ss so so}", "name", name, "state", labels[state].word,
                                    "message", json_text(message), "remedy", json_text(remedy)));
}

bool doctor_checks_fail(json_t *checks, const char *name, const struct error *err)
{
    doctor_checks_add(checks, DOCTOR_PROBLEM, name, "%s", err->message);
    return false;
}

bool doctor_checks_add_result(json_t *checks, const char *name, int result,
                              const struct strlist *warnings, const struct error *err)
{
    for (size_t i = 0; i < warnings->len; i++)
        doctor_checks_add(checks, DOCTOR_WARNING, name, "%s", warnings->items[i]);
    return result < 0 ? doctor_checks_fail(checks, name, err) : warnings->len == 0;
}

static enum doctor_state state_of(const json_t *check)
{
    enum doctor_state state = DOCTOR_PROBLEM;
    while (state > DOCTOR_OK && !text_equal(labels[state].word, json_get_text(check, "state")))
        state--;
    return state;
}

size_t doctor_checks_count(const json_t *checks, enum doctor_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(checks); i++)
        count += state_of(json_array_get(checks, i)) == state;
    return count;
}

void doctor_checks_render(const json_t *checks, struct buf *out)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        enum doctor_state state = state_of(check);
        text_table_start_row(&table);
        text_table_add(&table, labels[state].style, "%s", labels[state].word);
        text_table_add(&table, STYLE_BOLD, "%s", json_get_text(check, "name"));
        text_table_add(&table, STYLE_PLAIN, "%s", json_get_text(check, "message"));
        const char *remedy = json_get_text(check, "remedy");
        if (!remedy)
            continue;
        text_table_start_row(&table);
        text_table_add(&table, STYLE_PLAIN, " ");
        text_table_add(&table, STYLE_PLAIN, " ");
        text_table_add(&table, STYLE_CYAN, "%s %s", terminal_has_unicode() ? "→" : "->", remedy);
    }
    text_table_render(&table, 0, 0, out);
}
