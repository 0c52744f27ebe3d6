/* Usage: search-driver TEXT
 *
 * Serves the source of the sweep that TEXT describes, as a coordinator would. Each line of input
 * is a JSON request, and gets a line in reply:
 *   {"do": "ask"}                           the next trial's parameters; trials count from 0
 *   {"do": "add", "params": {...}}          takes those as the next trial
 *   {"do": "tell", "trial": N, "losses": [X, ...]}
 *                                           ends a trial; `losses` is null if it failed
 *   {"do": "clock"}                         the CPU seconds that the source has taken */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "search/task_source.h"

struct driver {
    struct task_source *source;
    int64_t cursor;
    json_t *trials;
    double seconds;
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void tell(struct driver *driver, size_t index, enum trial_state state, const json_t *losses)
{
    double values[SPEC_MAX_OBJECTIVES];
    for (size_t j = 0; j < ARRAY_LEN(values); j++)
        values[j] =
            j < json_array_size(losses) ? json_number_value(json_array_get(losses, j)) : NAN;
    struct trial trial = { (int64_t)index + 1, json_array_get(driver->trials, index), state,
                           .value = values[0],
                           .values = json_array_size(losses) > 1 ? values : NULL };
    if (trial.params)
        task_source_tell(driver->source, &trial);
}

static json_t *open_trial(struct driver *driver, json_t *params)
{
    json_array_append(driver->trials, params);
    tell(driver, json_array_size(driver->trials) - 1, TRIAL_OPEN, NULL);
    return params;
}

static json_t *serve(struct driver *driver, const json_t *request)
{
    const char *verb = json_get_text(request, "do");
    if (text_equal(verb, "clock"))
        return json_real(driver->seconds);
    if (text_equal(verb, "ask") && task_source_remaining(driver->source, driver->cursor) > 0)
        return open_trial(driver, task_source_next(driver->source, &driver->cursor));
    if (text_equal(verb, "add")) {
        driver->cursor++;
        return open_trial(driver, json_incref(json_object_get(request, "params")));
    }
    if (text_equal(verb, "tell")) {
        const json_t *losses = json_object_get(request, "losses");
        tell(driver, (size_t)json_get_int(request, "trial"),
             json_is_array(losses) ? TRIAL_SCORED : TRIAL_FAILED, losses);
    }
    return json_null();
}

int main(int argc, char **argv)
{
    const char *text = argc == 2 ? argv[1] : "";
    struct spec_input input = { .label = "TEXT", .text = text, .text_len = strlen(text) };
    AUTO(spec_free) struct spec *spec = NULL;
    struct error err;
    if (spec_parse(&input, &spec, &err) < 0) {
        fprintf(stderr, "search-driver: %s\n", err.message);
        return 2;
    }
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, spec->seed);
    AUTO_JSON json_t *trials = json_array();
    struct driver driver = { .source = source, .trials = trials };
    for (;;) {
        AUTO_JSON json_t *request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
        if (!request)
            return 0;
        double start = cpu_seconds();
        AUTO_JSON json_t *reply = serve(&driver, request);
        driver.seconds += cpu_seconds() - start;
        AUTO_FREE char *line = json_format(reply);
        puts(line);
        fflush(stdout);
    }
}
