#include <math.h>

#include "../unit.h"
#include "base/fs.h"
#include "base/text.h"
#include "transcript.h"

#define MOST_REPORTS 16

struct recording {
    const char *file;
    const char *metric;
    const char *truth;
    double tolerance; /* half of the last digit that the framework prints */
    enum metric_input input;
    bool last_only;
};

/* Reports as the coordinator takes them from a reader. */
struct reports {
    const char *metric;
    double epoch;
    size_t count;
    struct report {
        double epoch;
        double value;
    } items[MOST_REPORTS];
};

static void add_report(struct reports *reports, double epoch, double value)
{
    assert_true(reports->count < MOST_REPORTS);
    reports->items[reports->count++] = (struct report){ epoch, value };
}

static void take_line(void *context, const struct metric_line *line)
{
    const struct metric_value *values = line->values;
    size_t count = line->count;
    struct reports *reports = context;
    const struct metric_value *metric = NULL;
    for (size_t i = 0; i < count; i++) {
        if (text_equal(values[i].name, "epoch"))
            reports->epoch = values[i].value;
        else if (text_equal(values[i].name, reports->metric))
            metric = &values[i];
    }
    if (metric)
        add_report(reports, reports->epoch, metric->value);
}

static void load(const char *file, struct buf *out)
{
    AUTO_FREE char *path = xasprintf("%s/fixtures/frameworks/%s", TESTS_DIR, file);
    assert_ok(fs_read(path, MIB, out, &err));
}

static struct reports true_reports(const struct recording *recording)
{
    AUTO(buf_free) struct buf text = { 0 };
    load(recording->truth, &text);
    struct reports reports = { 0 };
    for (char *at = text.data; at < text.data + text.len; at++) {
        if (recording->last_only)
            reports.count = 0;
        double epoch = strtod(at, &at);
        add_report(&reports, epoch, strtod(at, &at));
    }
    return reports;
}

static struct reports read_reports(const struct recording *recording)
{
    struct setup setup = { .name = recording->metric, .step = "epoch", .input = recording->input };
    AUTO(buf_free) struct buf bytes = { 0 };
    AUTO(buf_free) struct buf whole = { 0 };
    load(recording->file, &bytes);
    transcribe(setup, bytes.data, bytes.len, &whole);
    assert_transcript(setup, bytes.data, bytes.len, buf_str(&whole));

    AUTO(metric_rules_free) struct metric_rules *rules = setup_rules(setup);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, setup.input);
    struct reports reports = { .metric = recording->metric };
    struct metric_sink sink = { take_line, &reports };
    metric_reader_feed(reader, bytes.data, bytes.len, sink);
    metric_reader_finish(reader, sink);
    return reports;
}

TEST(each_report_is_the_true_value_of_its_epoch)
{
    const struct recording recordings[] = {
        { "keras-1.stdout", "val_loss", "keras.truth", 5e-5, METRIC_OUTPUT, false },
        { "keras-2.stdout", "val_loss", "keras.truth", 5e-5, METRIC_OUTPUT, false },
        { "lightning-tqdm.stdout", "val_loss", "lightning.truth", 5e-3, METRIC_OUTPUT, false },
        { "lightning-tqdm.stdout", "test_loss", "lightning-test.truth", 0, METRIC_OUTPUT, false },
        { "lightning-rich.stdout", "val_loss", "lightning.truth", 5e-4, METRIC_OUTPUT, true },
        { "lightning-rich.stdout", "test_loss", "lightning-test.truth", 0, METRIC_OUTPUT, false },
        { "lightning.csv", "val_loss", "lightning.truth", 0, METRIC_FILE, false },
        { "trainer.stdout", "eval_loss", "trainer.truth", 5e-5, METRIC_OUTPUT, false },
    };
    for (const struct recording *r = recordings; r < recordings + ARRAY_LEN(recordings); r++) {
        struct reports found = read_reports(r);
        struct reports truth = true_reports(r);
        if (found.count != truth.count || truth.count == 0)
            fail_msg("%s: %zu reports of %s, not %zu", r->file, found.count, r->metric,
                     truth.count);
        for (size_t i = 0; i < truth.count; i++) {
            struct report got = found.items[i];
            struct report want = truth.items[i];
            if (got.epoch != want.epoch || !(fabs(got.value - want.value) <= r->tolerance))
                fail_msg("%s: %g at epoch %g, not %g at %g", r->file, got.value, got.epoch,
                         want.value, want.epoch);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_report_is_the_true_value_of_its_epoch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
