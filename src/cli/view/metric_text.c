#include "cli/view/metric_text.h"

#include "base/text.h"
#include "term/terminal.h"

#define WIDEST_SAMPLE 200

static void add_sample(struct buf *out, const char *sample)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_PLAIN, "%s", sample ? sample : "");
    terminal_add_clipped(out, buf_str(&text), WIDEST_SAMPLE);
}

void metric_source_add(struct buf *out, const json_t *source)
{
    const char *from = json_get_text(source, "from");
    const char *file = json_get_text(source, "file");
    const char *sample = json_get_text(source, "sample");
    if (text_equal(from, "printed")) {
        buf_adds(out, "lines like: ");
        add_sample(out, sample);
        return;
    }
    if (text_equal(from, "logged"))
        buf_adds(out, "what the script logs");
    else
        terminal_add(out, STYLE_PLAIN, "the file %s", file ? file : "that `metric.file` names");
    if (sample && *sample) {
        buf_adds(out, ", as in: ");
        add_sample(out, sample);
    }
}

const char *metric_source_step(const json_t *answer, const json_t *status)
{
    const char *step = json_get_text(answer, "step");
    step = step ? step : json_text_at(status, "metric.step");
    return step ? step : "report";
}

const char *metric_source_step_label(const char *step)
{
    return text_equal(step, "report") ? "step" : step;
}

bool metric_source_add_candidates(struct buf *out, const json_t *status)
{
    const json_t *candidates = json_at(status, "metric.candidates");
    if (json_array_size(candidates) == 0)
        return false;
    terminal_add(
        out, STYLE_PLAIN,
        "Pick the lines that give %s. What has trained is then scored, and the run goes on.",
        json_text_at(status, "metric.name"));
    buf_addc(out, '\n');
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        const char *setting = json_get_text(candidate, "setting");
        buf_adds(out, "\n  ");
        add_sample(out, json_get_text(candidate, "sample"));
        buf_addc(out, '\n');
        if (!setting)
            continue;
        terminal_add(out, STYLE_PLAIN, "    drover resume %s --set ",
                     json_get_text(status, "name"));
        text_add_shell_word(out, setting);
        buf_addc(out, '\n');
    }
    return true;
}
