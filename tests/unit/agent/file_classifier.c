#include "../scratch.h"

#include "agent/metrics/file_classifier.h"
#include "agent/metrics/file_scan.h"

static enum file_relevance classify(const char *name, const char *text)
{
    put_file(name, text);
    return file_classifier_hint(name) == HINT_NEVER
               ? RELEVANCE_NONE
               : file_classifier_relevance(name, "val_loss", NULL);
}

TEST(metrics_are_told_from_data_and_settings)
{
    static const struct {
        const char *name;
        const char *text;
        enum file_relevance relevance;
    } cases[] = {
        { "events.out.tfevents.1.host", "", RELEVANCE_METRIC },
        { "a.csv", "Val Loss\n1\n", RELEVANCE_METRIC },
        { "a.json", "{\n\"val\": {\"loss\": 1}}", RELEVANCE_METRIC },
        { "a.jsonl", "{\"a\": 1}\n{\"valLoss\": 1}\n", RELEVANCE_METRIC },
        { "predict_results.json", "{\"id\": 7, \"val_loss\": 1}", RELEVANCE_METRIC },
        { "history.csv", "epoch,label,val_loss\n1,a,1\n", RELEVANCE_METRIC },
        { "training.log", "epoch,val_loss\n0,1\n", RELEVANCE_METRIC },
        { "a.csv", "sep=;\nx;val_loss\n1;2\n", RELEVANCE_METRIC },
        { "log.txt", "{\"val_loss\": 1}\n", RELEVANCE_METRIC },

        { "metrics.csv", "acc\n1\n", RELEVANCE_OTHER },
        { "epoch_3.JSON", "{\"acc\": 1}", RELEVANCE_OTHER },
        { "results.json", "{\"acc\": 1}", RELEVANCE_OTHER },
        { "a.tsv", "train/global_step\tacc\n1\t2\n", RELEVANCE_OTHER },

        { "a.csv", "x,acc\n1,2\n", RELEVANCE_NONE },
        { "a.csv", "id,val_loss\n1,2\n", RELEVANCE_NONE },
        { "a.jsonl", "{\"epoch\": 1, \"y_pred\": 1, \"val_loss\": 2}\n", RELEVANCE_NONE },
        { "results.csv", "label,val_loss\n1,2\n", RELEVANCE_NONE },
        { "eval_predictions.csv", "val_loss\n1\n", RELEVANCE_NONE },
        { "config.json", "{\"val_loss\": 1}", RELEVANCE_NONE },
        { "hparams.json", "{\"epoch\": 1}", RELEVANCE_NONE },
        { "tokenizer.json", "{\"val_loss\": 1}", RELEVANCE_NONE },
        { "train.log", "Epoch 1, val_loss: 0.5\nEpoch 2, val_loss: 0.4\n", RELEVANCE_NONE },
        { "train.log", "Epoch 1, val_loss 0.5\nEpoch 2, val_loss 0.4\n", RELEVANCE_NONE },
        { "train.log", "[INFO] val_loss\n[1, 2]\n", RELEVANCE_NONE },
        { "metrics.pt", "val_loss\n1\n", RELEVANCE_NONE },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        if (classify(cases[i].name, cases[i].text) != cases[i].relevance)
            fail_msg("%s: %s", cases[i].name, cases[i].text);
}

TEST(a_long_table_needs_a_column_of_steps)
{
    AUTO(buf_free) struct buf rows = { 0 };
    for (int i = 0; i < 1001; i++)
        buf_addf(&rows, "%d,0.5\n", i);
    AUTO_FREE char *data = xasprintf("x,val_loss\n%s", rows.data);
    AUTO_FREE char *curve = xasprintf("iter,val_loss\n%s", rows.data);
    assert_int_equal(classify("results.csv", data), RELEVANCE_NONE);
    assert_int_equal(classify("a.csv", curve), RELEVANCE_METRIC);
}

TEST(a_scan_skips_files_that_are_not_a_trials_metrics)
{
    static const char *const paths[] = {
        "a.csv",
        "logs/version_10/metrics.csv",
        "logs/version_9/metrics.csv",
        "many/results.json",
        "checkpoint-500/trainer_state.json",
        "wandb/run-1/files/wandb-summary.json",
        ".hydra/metrics.json",
        "model.pt",
    };
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        put_file(paths[i], "");
    for (int i = 0; i <= FILE_SCAN_MAX_BY_FORMAT; i++) {
        AUTO_FREE char *path = xasprintf("many/%d.json", i);
        put_file(path, "");
    }
    assert_int_equal(symlink("logs", "linked") | symlink("a.csv", "metrics.csv"), 0);

    AUTO(strlist_free) struct strlist found = { 0 };
    file_scan_list(".", &found);
    assert_int_equal(found.len, 4);
    assert_string_equal(found.items[0], "logs/version_9/metrics.csv");
    assert_string_equal(found.items[1], "logs/version_10/metrics.csv");
    assert_string_equal(found.items[2], "many/results.json");
    assert_string_equal(found.items[3], "a.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(metrics_are_told_from_data_and_settings),
        SCRATCH_TEST(a_long_table_needs_a_column_of_steps),
        SCRATCH_TEST(a_scan_skips_files_that_are_not_a_trials_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
