#include "agent/runner/startup_timer.h"

#include <unistd.h>

#include "agent/preload/python_command.h"
#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "modules/embedded_python_modules.h"

#define BRIEF_MS 100
#define MAX_FILE_BYTES 16

bool startup_timer_applies_to(const struct assignment *assignment)
{
    AUTO(python_command_free) struct python_command command = { 0 };
    const char *params = strlist_getenv(&assignment->env, "DROVER_PARAMS");
    return params && !text_equal(params, "{}") &&
           !strlist_getenv(&assignment->env, PRELOAD_VARIABLE) &&
           python_command_parse(&assignment->argv, &assignment->env, &command);
}

static char *file_path(const char *work_dir)
{
    return xasprintf("%s/startup-%d", work_dir, (int)getpid());
}

void startup_timer_begin(struct startup_timer *timer, const struct assignment *assignment,
                         const char *work_dir, struct strlist *variables)
{
    timer->is_timing = !timer->was_brief && startup_timer_applies_to(assignment);
    if (!timer->is_timing)
        return;
    timer->attempts++;
    AUTO_FREE char *path = file_path(work_dir);
    strlist_addf(variables, STARTUP_VARIABLE "=%s", path);
}

void startup_timer_end(struct startup_timer *timer, const char *work_dir, int64_t duration_ms,
                       struct ending *ending)
{
    timer->was_brief = duration_ms < BRIEF_MS;
    if (!timer->is_timing)
        return;
    AUTO_FREE char *path = file_path(work_dir);
    AUTO(buf_free) struct buf text = { 0 };
    struct error none;
    int64_t startup_ms;
    if (fs_read(path, MAX_FILE_BYTES, &text, &none) < 0)
        return;
    unlink(path);
    if (!number_parse_int(buf_str(&text), &startup_ms) || startup_ms <= 0)
        return;
    ending->startup_ms = MIN(startup_ms, duration_ms);
    ending->startup_is_avoidable = timer->attempts > PRELOAD_SLOW_STARTS;
}
