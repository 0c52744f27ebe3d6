#include "../unit.h"
#include "recorded.h"

struct example {
    const char *name;
    const char *printed;
    const char *outcome; /* see recorded_describe() */
};

static void assert_outcome(const struct recorded *recorded, struct metric_query query,
                           const char *text, const char *expected)
{
    AUTO(buf_free) struct buf got = { 0 };
    recorded_describe(recorded, query, &got);
    if (strcmp(buf_str(&got), expected) != 0)
        fail_msg("%s in <%s> gave <%s>, not <%s>", recorded->metric, text, got.data, expected);
}

static void assert_each(const struct example *examples, size_t count, const char *step)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(recorded_free) struct recorded recorded;
        recorded_open(&recorded, examples[i].name, step);
        recorded_add(&recorded, examples[i].printed);
        assert_outcome(&recorded, (struct metric_query){ .wants_curve = step }, examples[i].printed,
                       examples[i].outcome);
    }
}
#define assert_examples(examples, step) assert_each(examples, ARRAY_LEN(examples), step)

TEST(an_epochs_figure_beats_a_batchs)
{
    const struct example examples[] = {
        { "Acc@1", "Epoch: [0][ 11/500] Acc@1 1 ( 2.0)\n * Acc@1 4.0 Acc@5 8.0", "4 = 4" },
        { "loss", "epoch 1 step 1 loss=1\nepoch 1 step 2 loss=2\nepoch 1 loss=3", "3 = 3" },
        { "loss", "batch 1 loss=1\nloss=3", "3 = 3" },
        { "loss", "loss=1 t=0\nloss=1 t=0\nloss=1 t=0\nloss=3 a=0", "3 = 3" },
        { "a",
          "Test [1/9] a 1.0 (1.0)\nTest [9/9] a 2.0 (5.0)\nTest [1/9] a 0.5 (0.5)\nTest [9/9] a "
          "2.0 (4.0)",
          "5 4 = 4" },
        { "a", "epoch 1 a=1\nVal [1/9] a 1.0 (1.0)\nVal [9/9] a 2.0 (5.0)", "5 = 5" },
        { "a", "Test [1/9] a=1\nTest [5/9] a=2\n* a 3.5", "3.5 = 3.5" },
        { "a", "epoch 1 step 5/99 val a=3\nepoch 1 a=1\nepoch 1 step 9/99 val a=2", "3 2 = 2" },
        { "a", "Epoch 0\na: 1 391/391\na: 5 100/100\nEpoch 1\na: 1 391/391\na: 4 100/100",
          "5 4 = 4" },
        { "a", "step 1/3 val a=3\nstep 2/3 val a=2\nstep 3/3 val a=4\ntest a=1", "3 2 4 = 2" },
        { "a", "epoch 1 a=3\nepoch 1 a=3\ntraining a=1", "3 3 = 3" },
        { "a", "epoch 1 step 9 a=1\nepoch 1 a=2\nepoch 2 step 9 a=1\nepoch 2 a=3", "2 3 = 2" },
        { "a", "round 1 client 1 a=1\nround 1 client 2 a=2\nround 1 global a=7", "7 = 7" },
    };
    assert_examples(examples, NULL);
}

TEST(validation_beats_test_which_beats_training)
{
    const struct example examples[] = {
        { "a", "train a=1\ntest a=2\nval a=3", "3 = 3" },
        { "a", "train a=1\ntest a=2", "2 = 2" },
        { "a", "train b 0.5 a 1 | valid b 0.5 a 3", "3 = 3" },
        { "a", "a=1 (train)\na=3 (dev)", "3 = 3" },
        { "a", "{'a': 3, 'split': 'val'}\n{'a': 1, 'split': 'train'}", "3 = 3" },
        { "a", "epoch 1 a=1 val_a=2\nTest a=3", "3 = 3" },
        { "a", "Training:\n a: 1\nValidation:\n a: 3\nTraining:\n a: 0\nValidation:\n a: 2",
          "3 2 = 2" },
        { "a", "train a=1\nFinished training, a=3", "3 = 3" },
        { "a", "initial val a=0\nepoch 1 a=3", "3 = 3" },
        { "a", "epoch 1 val a=3\nepoch 2 val a=4\nBest val a=3", "3 4 = 3" },
        { "a", "reading /data/val/x.csv a=1\nval_dir=x a=1\ntest a=2", "2 = 2" },
        { "a",
          "Training...\n a: 1\nRunning Validation...\n a: 3\nTraining...\n a: 0\nRunning "
          "Validation...\n a: 2",
          "3 2 = 2" },
        { "a", "Evaluating on train set:\na=1\nEvaluating on test set:\na=2", "2 = 2" },
        { "a", "Training...\na=1\nValidating...\nb=5\na=2\nValidating...\nb=6\na=3", "1 2 3 = 1" },
        { "a", "INFO train.py a=1\nINFO eval.py a=2", "2 = 2" },
        { "a", "Warmup epoch 1 a=1\nWarmup epoch 2 a=1\nepoch 1 a=3\nepoch 2 a=2", "3 2 = 2" },
        { "a", "epoch 1 a=3\nepoch 2 a=2\nstd a: 0.1\nClass 0 a: 1", "3 2 = 2" },
        { "a", "[rank1] epoch 1 a=1\n[rank0] epoch 1 a=2", "2 = 2" },
    };
    assert_examples(examples, NULL);
}

TEST(the_mean_beats_a_fold_and_is_taken_if_none_is_printed)
{
    const struct example examples[] = {
        { "a", "fold 0 a: 1\nfold 1 a: 5\nmean a: 3", "3 = 3" },
        { "a", "fold 0 val a: 1\nfold 1 val a: 5\nAverage a: 3.5", "3.5 = 3.5" },
        { "a", "Fold 1\nval a: 2\nval a: 1\nFold 2\nval a: 5\nval a: 6", "2 1 5 6 = 3" },
        { "a", "[CV 1/2] END a=1\n[CV 2/2] END a=2", "1 2 = 1.5" },
        { "a", "     Fold 1  Fold 2  Mean\na    1.0     2.0     1.5", "1.5 = 1.5" },
        { "f1", "class  p  f1\ncat  0.5  0.1\nall  0.5  0.4", "0.4 = 0.4" },
        { "a", "Validation a: 1\nValidation a: 5\nValidation a: 3\nMean a: 3", "3 = 3" },
        { "a", "Test episode 1 a=1\nTest episode 2 a=5\nAverage a: 3", "3 = 3" },
        { "a", "seed 1 a=1\nseed 2 a=2", "1 2 = 1.5" },
        { "a", "seed 7\nepoch 1 a=1\nseed 8\nepoch 2 a=2", "1 2 = 1" },
        { "a", "episode 1 seed 7 a=1\nepisode 2 seed 8 a=2", "1 2 = 1" },
    };
    assert_examples(examples, NULL);
}

TEST(an_echo_of_the_arguments_is_no_report)
{
    const struct example examples[] = {
        { "a", "Namespace(lr=0.1, a=0.0)", "none" },
        { "a", "args: lr=0.1 a=0.0", "none" },
        { "a", "TrainConfig(x=(1, 2), a=0) a=2", "2 = 2" },
        { "a", "{'lr': 0.1, 'a': 0.0}\na=2", "2 = 2" },
        { "a", "a: 0.0\nlr: 0.1\na=2", "2 = 2" },
        { "a", "+ python train.py --a 0.0 --a=0", "none" },
        { "a", "lr=0.1 a=2", "2 = 2" },
        { "a", "Best params: {'lr': 1}, a: 2", "2 = 2" },
        { "loss", "computing the loss 10 times", "none" },
    };
    assert_examples(examples, NULL);
}

TEST(lines_that_take_turns_make_one_curve)
{
    const struct example examples[] = {
        { "a", "epoch 1 a=3\nNew best! epoch 2 a=1\nepoch 3 a=2", "3 1 2 = 1" },
        { "a", "a=3\na=1 (saved to disk)\na=2 *", "3 1 2 = 1" },
        { "a", "step 1 a=3\nstep 2 a=1 b=7 woohoo\nstep 3 a=2", "3 1 2 = 1" },
        { "a", "Dec 31 INFO a=3 in 5 ms\nJan 1 INFO a=1 in 2 s", "3 1 = 1" },
        { "a", "epoch 1 a=1\nBest a=1 at epoch 1\nepoch 2 a=2\nBest a=1 at epoch 1", "1 2 = 1" },
        { "a", "a 2.5\na 1", "2.5 1 = 1" },
        { "a", "epoch 1 a=3\nepoch 2 a=2\nfinal a=2", "3 2 = 2" },
        { "a", "epoch 1 a=3\nepoch 2 a=2\nfinal a=7", "7 = 7" },
        { "test", "0: test: 5 best: 5\n9: test: 3 best: 2", "5 3 = 2" },
        { "test", "0: test: 5 best: 0\n9: test: 3 best: 1", "5 3 = 3" },
        { "a", "a 3.0\na 1.0 lr reduced\na 2.0", "3 1 2 = 1" },
        { "a", "a=3 id qx\na=1 id zy\na=2 id wv", "3 1 2 = 1" },
        { "a", "epoch 1 a=3\nepoch 2 step 9 a=1\nepoch 3 a=2", "3 1 2 = 1" },
    };
    assert_examples(examples, NULL);
}

TEST(a_names_parts_may_stand_apart)
{
    const struct example examples[] = {
        { "eval_f1", "train - f1: 1\neval - loss: 0.4, f1: 0.71", "0.71 = 0.71" },
        { "val_loss", "step 5: train loss 1.5, val loss 1.7", "1.7 = 1.7" },
        { "train Acc", "train Loss: 1 Acc: 2\nval Loss: 3 Acc: 4", "2 = 2" },
        { "Vx Loss", "Vx Loss: 2 Test Loss: 1", "2 = 2" },
        { "Accuracy", "Accuracy of the net on the 100 test images: 54 %", "54 = 54" },
        { "top5 acc", "top 1 acc: 1\ntop 5 acc: 2", "2 = 2" },
        { "eval/reward", "| rollout/ | |\n| reward | 1 |\n| eval/ | |\n| reward | 2 |", "2 = 2" },
        { "acc", "acc: train 1.5, val 2.5", "2.5 = 2.5" },
        { "loss", "val_loss=1 loss_scale=2 loss weight: 3", "none" },
        { "val_loss", "train loss=1 val acc=2", "none" },
    };
    assert_examples(examples, NULL);
}

TEST(where_a_person_could_not_tell_each_line_has_its_setting)
{
    const struct example examples[] = {
        { "a", "epoch 1 teacher a=1\nepoch 1 student a=2", "? teacher, student" },
        { "a", "teacher a=1 student a=2", "? teacher, student" },
        { "a", "a=1 (cifar10)\na=2 (cifar100)", "? a=# cifar10, a=# cifar100" },
        { "a", "one: a=1\ntwo: a=1", "1 = 1" },
        { "a", "epoch 1 a=2\nepoch 1 ema a=1", "2 = 2" },
        { "a", "epoch 1 a=3\nepoch 2 a=2\nensemble a=1", "? epoch, ensemble" },
        /* Epochs that do not say what they measure may be validation. */
        { "a", "epoch 1 a=3\nepoch 2 a=2\ntest a=5", "? epoch, test" },
        { "a", "epoch 1 a=3\ntest a=5", "? epoch, test" },
        { "a", "step 10 a=3\nstep 20 a=2\nTesting:\na=5", "? step, Testing" },
        { "loss", "epoch 1 loss=3\nepoch 2 loss=2\ntest loss=5", "5 = 5" },
        { "a", "epoch 1 train a=3\nepoch 2 train a=2\ntest a=5", "5 = 5" },
        { "a", "Epoch 1/2\n469/469 - 2s - a: 3\nEpoch 2/2\n469/469 - 2s - a: 2\nTest a: 5",
          "5 = 5" },
        { "a", "Epoch 1/2 a=3\nEpoch 2/2 a=2\nTest a=5", "? epoch, Test" },
        { "a", "epoch 1 a=3\ntest a=5\nepoch 2 a=2\ntest a=4", "5 4 = 4" },
        { "a", "one epoch 1 a=3\none epoch 2 a=2\ntwo epoch 1 a=5\ntwo epoch 2 a=4", "? one, two" },
    };
    assert_examples(examples, NULL);
}

TEST(a_step_keeps_one_report_in_each_fold)
{
    const struct example examples[] = {
        { "a", "epoch=1 a=5\nepoch=2 a=1\nfinal test a=7", "5 1 = 1" },
        { "a", "fold=0 epoch=1 a=1\nfold=0 epoch=1 a=2\nfold=1 epoch=1 a=4", "2 4 = 3" },
        { "a", "epoch=1 a=1\nepoch=2 a=2\nepoch=1 a=3", "1 2 3 = 1" },
    };
    assert_examples(examples, "epoch");
}

TEST(the_logger_comes_first_then_found_files_then_the_output)
{
    static const char printed[] = "epoch 1 a=3\nepoch 2 a=2";
    static const struct {
        enum metric_origin origin;
        const char *text, *score, *rungs;
    } cases[] = {
        { FROM_LOGGER, "{\"a\": 5}\n{\"b\": 1, \"a\": 6}", "5 6 = 5", "5 6 = 5" },
        { FROM_FOUND_FILE, "\vm.csv\nepoch,a\n1,3.1\n2,2.1", "3.1 2.1 = 2.1", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vresults.json\n{\"a\": 9}", "9 = 9", "3 2 = 2" },
        { FROM_FOUND_FILE,
          "\vtrain_1/m.csv\nepoch,a\n1,0\n\vval_1/m.csv\nepoch,a\n1,8\n\vval_1/"
          "m_2.csv\nepoch,b\n1,0",
          "8 = 8", "3 2 = 2" },
        { FROM_LOGGER,
          "{\"epoch\": 1, \"a\": 1}\n{\"epoch\": 2, \"a\": 2}\n{\"epoch\": 1, \"a\": 7}\n{\"a\": "
          "4}",
          "4 = 4", "4 = 4" },
        /* These have a part of the curve, or another model's figure. */
        { FROM_FOUND_FILE, "\vlatest.json\n{\"a\": 2}", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vm.csv\nepoch,a\n1,3", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vreference/results.json\n{\"a\": 9}", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vm.csv\nclass,a\ncat,0\ndog,1", "3 2 = 2", "3 2 = 2" },
        /* These are of samples, of batches and of folds. */
        { FROM_FOUND_FILE, "\vm.csv\nid,a\n1,0\n2,0", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vm.csv\nepoch,a\n1,0\n1,1\n2,0", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vm.csv\nstep,a\n1,0\n2,0\n3,0\n4,0\n5,0\n6,0", "3 2 = 2", "3 2 = 2" },
        { FROM_FOUND_FILE, "\vv0/m.csv\nepoch,a\n1,0\n2,0\n\vv1/m.csv\nepoch,a\n1,0", "3 2 = 2",
          "3 2 = 2" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(recorded_free) struct recorded recorded;
        recorded_open(&recorded, "a", NULL);
        recorded_add(&recorded, printed);
        recorded.origin = cases[i].origin;
        recorded_add(&recorded, cases[i].text);
        assert_outcome(&recorded, (struct metric_query){ 0 }, cases[i].text, cases[i].score);
        assert_outcome(&recorded, (struct metric_query){ .is_for_rungs = true }, cases[i].text,
                       cases[i].rungs);
    }
}

#define PICK(random, list) ((list)[(size_t)nrand48(random) % ARRAY_LEN(list)])

struct style {
    const char *prefix, *sign, *training, *evaluation;
    bool has_batches, has_test, has_echo, has_remarks, has_header, evaluates_first;
};

static struct style draw_style(unsigned short *random)
{
    static const char *const prefixes[] = { "", "2025-01-02 10:00:00,123 INFO ", "[adam] ",
                                            "x.py:12] " };
    static const char *const signs[] = { "=", ": ", " ", " = ", ":" };
    static const char *const trainings[] = { "train ", "Training | ", "[train] ", "" };
    static const char *const evaluations[] = { "val ", "Validation | ", "[dev] ", "eval - " };
    static const bool flags[] = { false, true };
    struct style style = { .prefix = PICK(random, prefixes) };
    style.sign = PICK(random, signs);
    style.training = PICK(random, trainings);
    style.evaluation = PICK(random, evaluations);
    bool *options[] = { &style.has_batches, &style.has_test,   &style.has_echo,
                        &style.has_remarks, &style.has_header, &style.evaluates_first };
    for (size_t i = 0; i < ARRAY_LEN(options); i++)
        *options[i] = PICK(random, flags);
    return style;
}

/* Every figure but the evaluation's is lower, and so would win. Returns the lowest evaluation. */
static int print_run(const struct style *style, unsigned short *random, struct buf *text,
                     struct buf *curve)
{
    int best = 1000;
    if (style->has_echo)
        buf_addf(text, "%sNamespace(lr=0.1, loss=0.0)\n", style->prefix);
    for (int epoch = 1, epochs = 1 + (int)(nrand48(random) % 5); epoch <= epochs; epoch++) {
        int value = 100 + (int)(nrand48(random) % 100);
        AUTO_FREE char *start =
            xasprintf(style->has_header ? "%s" : "%sepoch %d ", style->prefix, epoch);
        AUTO_FREE char *evaluation = xasprintf(
            "%s%sacc%s0.5 loss%s%d%s\n", start, style->evaluation, style->sign, style->sign, value,
            style->has_remarks && value < best ? " (new best, saved)" : "");
        if (style->has_header)
            buf_addf(text, "%sEpoch %d/%d\n", style->prefix, epoch, epochs);
        buf_adds(text, style->evaluates_first ? evaluation : "");
        for (int batch = 1; batch <= 3 && style->has_batches; batch++)
            buf_addf(text, "%s[%d/9] loss%s%d.5\n", start, batch, style->sign, batch);
        buf_addf(text, "%s%sacc%s0.9 loss%s%d\n", start, style->training, style->sign, style->sign,
                 value / 10);
        buf_adds(text, style->evaluates_first ? "" : evaluation);
        buf_addf(curve, "%d ", value);
        best = MIN(best, value);
    }
    if (style->has_test)
        buf_addf(text, "%stest loss%s7\n", style->prefix, style->sign);
    return best;
}

/* The choice that one trial makes finds the same lines in another, whatever their numbers. */
TEST(in_any_style_the_evaluation_of_each_epoch_is_chosen)
{
    unsigned short random[3] = { 1, 2, 3 };
    const struct metric_query query = { .name = "loss" };
    for (int round = 0; round < 500; round++) {
        struct style style = draw_style(random);
        AUTO(line_choice_free) struct line_choice choice = { 0 };
        for (int trial = 0; trial < 2; trial++) {
            AUTO(recorded_free) struct recorded recorded;
            AUTO(series_free) struct series series = { 0 };
            AUTO(buf_free) struct buf text = { 0 };
            AUTO(buf_free) struct buf expected = { 0 };
            int best = print_run(&style, random, &text, &expected);
            buf_addf(&expected, "= %d", best);
            recorded_open(&recorded, "loss", NULL);
            recorded_add(&recorded, buf_str(&text));
            assert_outcome(&recorded, query, text.data, expected.data);
            assert_true(trial > 0 || line_choice_make(&recorded.journal, &query, &choice, NULL));
            series_build(&series, &recorded.journal, &choice, &query);
            if (series_score(&series, false, false).value != best)
                fail_msg("the choice of <%s> does not find %d in <%s>", choice.shape, best,
                         text.data);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epochs_figure_beats_a_batchs),
        cmocka_unit_test(validation_beats_test_which_beats_training),
        cmocka_unit_test(the_mean_beats_a_fold_and_is_taken_if_none_is_printed),
        cmocka_unit_test(an_echo_of_the_arguments_is_no_report),
        cmocka_unit_test(lines_that_take_turns_make_one_curve),
        cmocka_unit_test(a_names_parts_may_stand_apart),
        cmocka_unit_test(where_a_person_could_not_tell_each_line_has_its_setting),
        cmocka_unit_test(a_step_keeps_one_report_in_each_fold),
        cmocka_unit_test(the_logger_comes_first_then_found_files_then_the_output),
        cmocka_unit_test(in_any_style_the_evaluation_of_each_epoch_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
