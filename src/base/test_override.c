#include "base/test_override.h"

#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"

#define PREFIX "DROVER_TEST_"

int64_t test_override_int(const char *name, int64_t fallback)
{
    AUTO_FREE char *variable = xasprintf(PREFIX "%s", name);
    const char *text = getenv(variable);
    int64_t value;
    return text && number_parse_int(text, &value) && value > 0 ? value : fallback;
}

void test_override_export(struct strlist *variables)
{
    for (char **entry = environ; *entry; entry++)
        if (text_after(*entry, PREFIX))
            strlist_putenv(variables, *entry);
}

void test_override_import(const struct strlist *variables)
{
    for (size_t i = 0; i < variables->len; i++) {
        AUTO_FREE char *name = xstrndup(variables->items[i], strcspn(variables->items[i], "="));
        const char *value = strlist_getenv(variables, name);
        if (value && text_after(name, PREFIX))
            setenv(name, value, true);
    }
}
