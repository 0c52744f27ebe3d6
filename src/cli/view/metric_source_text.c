#include "cli/view/metric_source_text.h"

#include "base/text.h"
#include "term/terminal.h"

#define MAX_SAMPLE_WIDTH 200

static void add_sample(struct buf *out, const char *sample)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_PLAIN, "%s", sample ? sample : "");
    terminal_add_clipped(out, buf_str(&text), MAX_SAMPLE_WIDTH);
}

void metric_text_add_source(struct buf *out, const struct metric_source *source)
{
    if (text_equal(source->from, "printed")) {
        buf_adds(out, "lines like: ");
        add_sample(out, source->sample);
        return;
    }
    if (text_equal(source->from, "logged"))
        buf_adds(out, "what the script logs");
    else
        terminal_add(out, STYLE_PLAIN, "the file %s",
                     source->file ? source->file : "that `metric.file` names");
    if (source->sample && *source->sample) {
        buf_adds(out, ", as in: ");
        add_sample(out, source->sample);
    }
}

const char *metric_text_step(const struct curves_reply *reply, const struct run_status *status)
{
    return reply->step ? reply->step : status->metric.step ? status->metric.step : "report";
}

const char *metric_text_step_label(const char *step)
{
    return text_equal(step, "report") ? "step" : step;
}

bool metric_text_add_candidates(struct buf *out, const struct run_status *status)
{
    const json_t *candidates = status->metric.candidates;
    if (json_array_size(candidates) == 0)
        return false;
    terminal_add(
        out, STYLE_PLAIN,
        "Pick the lines that give %s. What has trained is then scored, and the run goes on.",
        status->metric.name);
    buf_addc(out, '\n');
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        struct metric_candidate candidate;
        json_fields_decode(&metric_candidate_fields, json_array_get(candidates, i), NULL,
                           &candidate);
        buf_adds(out, "\n  ");
        add_sample(out, candidate.sample);
        buf_addc(out, '\n');
        if (!candidate.setting)
            continue;
        terminal_add(out, STYLE_PLAIN, "    drover resume %s --set ", status->name);
        text_add_shell_word(out, candidate.setting);
        buf_addc(out, '\n');
    }
    return true;
}
