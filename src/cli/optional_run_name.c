#include "cli/optional_run_name.h"

#include <string.h>

#include "base/number.h"
#include "platform/run_handle.h"

static bool is_run_name(const char *word)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored; /* Opening the run reports the same error. */
    return run_handle_list_names(true, &names, &ignored) == 0 && strlist_has(&names, word);
}

struct run_args optional_run_name_split(const struct command_line *line,
                                        bool (*is_arg)(const char *word))
{
    const char *first = command_line_arg(line, 0);
    if (line->args.len == 1 && is_arg(first) && !is_run_name(first))
        return (struct run_args){ .arg = first };
    return (struct run_args){ first, command_line_arg(line, 1) };
}

bool optional_run_name_is_number(const char *word)
{
    return number_parse_int(word, &(int64_t){ 0 });
}

bool optional_run_name_is_path(const char *word)
{
    return *word == '.' || strchr(word, '/');
}
