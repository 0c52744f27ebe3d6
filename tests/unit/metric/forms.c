#include "../unit.h"
#include "transcript.h"

static const struct setup unnamed = { 0 };
static const struct setup loss = { .name = "loss" };

TEST(pairs_are_found_in_order)
{
    const struct example examples[] = {
        { "loss=0.3", "loss=0.3\n" },
        { "val/acc: 0.91\n", "val/acc=0.91\n" },
        { "a=1,b = 2; c :\t3 | d=4", "a=1 b=2 c=3 d=4\n" },
        { "loss=1 loss=2\nloss=3\n", "loss=1 loss=2\nloss=3\n" },
        { "top-1=1 acc@5=2 val.f1=3 _x=4", "top-1=1 acc@5=2 val.f1=3 _x=4\n" },
        { "précision=0.5 损失: 2", "précision=0.5 损失=2\n" },
        { "━━loss=0.3", "loss=0.3\n" },
        { "Training...loss=0.3", "loss=0.3\n" },
        { "loss:0.3,acc:0.9", "loss=0.3 acc=0.9\n" },
        { "{loss=0.3, acc: 1}", "loss=0.3 acc=1\n" },
        { "INFO:root:loss=0.3", "loss=0.3\n" },
        { "[2025-01-02 12:30:01,123][train][INFO] - loss: 0.3", "loss=0.3\n" },
        { "\xff\xfe loss=0.3", "loss=0.3\n" },
        { " 50%|#  | 1/2 [00:01<00:01, 1.2it/s, loss=0.3, lr=1e-3]", "loss=0.3 lr=0.001 @1 /2\n" },
        { "1/2 [==>..] - ETA: 1:23 - 3s 2ms/step - loss: 0.3", "loss=0.3 @1 /2\n" },
    };
    assert_examples(unnamed, examples);
    assert_examples(loss, examples);
}

TEST(a_number_is_read_whole)
{
    const struct example examples[] = {
        { "x=-7.5e-05", "x=-7.5e-05\n" },
        { "x=1.e-3", "x=0.001\n" },
        { "x=888", "x=888\n" },
        { "x=+.5", "x=0.5\n" },
        { "x=1E+3", "x=1000\n" },
        { "x=91.2%", "x=91.2\n" },
        { "x=0.3. y=2. z=3, w=0.5...", "x=0.3 y=2 z=3 w=0.5\n" },
        { "(x=0.3) y=0.4±0.1", "x=0.3 y=0.4\n" },
        { "x=nan y=NaN z=inf w=-Infinity", "x=nan y=nan z=inf w=-inf\n" },
        { "\nx=nan\n\nX=INF\n", "x=nan\nX=inf\n" },
        { "x='0.3' y=\"4\"", "x=0.3 y=4\n" },
    };
    assert_examples(unnamed, examples);
}

TEST(part_of_a_token_is_no_number)
{
    static const char *const tokens[] = {
        "12:30:01", "1.2.3",  "3rd",    "nano",     "info", "1,234", "0,5",      "2025-01-02",
        "3/4/5",    "0x1f",   "1_000",  "1e",       "5µs",  "-",     "0.3.ckpt", ".",
        "'0.3",     "50%|#|", "(3, 3)", "[0.3, 1]", "None", "",      "=1",       "Adam(0.001)",
    };
    for (size_t i = 0; i < ARRAY_LEN(tokens); i++) {
        AUTO_FREE char *line = xasprintf("loss=%s", tokens[i]);
        assert_transcript(loss, line, strlen(line), "");
        assert_transcript(unnamed, line, strlen(line), "");
    }
}

TEST(wrappers_of_one_number_are_opened)
{
    const struct example examples[] = {
        { "x=np.float64(0.3)", "x=0.3\n" },
        { "x=tensor(0.3, device='cuda:0', grad_fn=<NllLossBackward0>) y=1", "x=0.3 y=1\n" },
        { "x: tensor([[2.]])", "x=2\n" },
        { "x=tensor(nan)", "x=nan\n" },
        { "x=Array(0.3, dtype=float32)", "x=0.3\n" },
        { "x=tf.Tensor(0.3, shape=(), dtype=float32)", "x=0.3\n" },
        { "x=Decimal('0.3')", "x=0.3\n" },
        { "x=tensor([0.3, 0.4])", "" },
        { "x=tensor(0.3", "" },
    };
    assert_examples(unnamed, examples);
}

TEST(times_paths_and_tracebacks_give_no_names)
{
    const struct example examples[] = {
        { "2025-01-02T12:30:01.5Z started at 12:30", "" },
        { "  File \"x.py\", line 3, in <module>", "line~3\n" },
        { "/lib/train.py:12: UserWarning: careful", "" },
        { "see http://localhost:6006/?run=1&loss2=3", "" },
        { "using cuda:0", "cuda~0\n" },
        { "python train.py --lr=0.1 -n=3", "" },
        { "saved runs/lr=0.1/epoch=2-step=12.ckpt", "" },
        { "/data/shard: 12", "" },
        { "Validation: 100%|##| 2/2", "" },
        { "a <= 3, b != 4, c == 5", "" },
    };
    assert_examples(loss, examples);
}

TEST(json_and_python_dicts_give_their_numbers)
{
    const struct example examples[] = {
        { "{\"loss\": 0.3, \"ok\": true, \"n\": null}", "loss=0.3\n" },
        { "{\"a\":1,\"b\":-2e3}", "a=1 b=-2000\n" },
        { "{\"a\": NaN, \"b\": -Infinity}", "a=nan b=-inf\n" },
        { "{\"val\": {\"top\": {\"1\": 1}, \"f\": 2}, \"e\": {}, \"n\": 3}",
          "val.top.1=1 val.f=2 n=3\n" },
        { "12:30:01 INFO step=2 {\"Val Loss\": 0.3} t=1", "step=2 Val Loss=0.3 t=1\n" },
        { "{\"note\": \"loss=9 } \\\" {\", \"loss\": 1}", "loss=1\n" },
        { "{\"all\": [1, {\"loss\": 9}], \"loss\": 1}", "loss=1\n" },
        { "{\"val\\/acc\": 1, \"pr\\u00e9\\u635f\": 2}", "val/acc=1 pré损=2\n" },
        { "{\"a\\nb\": 1, \"\\u001b\": 2, \"\": 3, \"\\ud83d\": 4, \"\\u12\": 5}", "" },
        { "{'loss': '0.3', 'epoch': '1', 'tag': '3 cats'}", "loss=0.3 epoch=1\n" },
        { "[{'a': np.float32(0.5), 'b': tensor(1., device='cuda:0')}]", "a=0.5 b=1\n" },
        { "{'f1': {0: 0.5, 1: 0.25}, 'shape': (3, 4)}", "f1.0=0.5 f1.1=0.25\n" },
        { "{'acc': 0.9,\n 'val loss': 0.3}", "acc=0.9\nval loss=0.3\n" },
        { "{\"acc\": 0.9, \"loss\": 0.12", "acc=0.9\n" },
    };
    assert_examples(loss, examples);
}

TEST(a_table_of_two_columns_gives_its_rows)
{
    const struct example examples[] = {
        { "│   test acc   │   0.9   │", "test acc=0.9\n" },
        { "|    loss     | nan  |", "loss=nan\n" },
        { "| 1 | 0.5 |", "" },
        { "| layer | 5 | 6 |", "" },
        { "| loss=1 | acc=2 |", "loss=1 acc=2\n" },
    };
    assert_examples(unnamed, examples);
}

TEST(only_a_name_with_odd_characters_changes_what_is_found)
{
    const struct example spaced[] = { { "Train Loss: 0.5 Val Loss: 0.3", "Loss=0.5 Loss=0.3\n" } };
    assert_examples((struct setup){ .name = "Val Loss" }, spaced);

    const struct example odd[] = { { "mAP@[.5:.95]%=0.7", "mAP@[.5:.95]%=0.7\n" } };
    assert_examples((struct setup){ .name = "mAP@[.5:.95]%" }, odd);
}

TEST(what_people_read_as_a_value_is_one)
{
    const struct example examples[] = {
        { "loss:3 acc:4", "loss~3 acc~4\n" },
        { "| bleu 24 | wps 9000", "bleu~24 wps~9000\n" },
        { "      loss        nan", "loss~nan\n" },
        { "Accuracy: 97/100 (97%)", "Accuracy=0.97\n" },
        { "a:0.21+0.01 b=0.5 +/- 0.1", "a=0.21 b=0.5\n" },
        { "reward: [17.] x=[[2]]", "reward=17 x=2\n" },
        { "the loss is 0.3", "loss~0.3\n" },
        { "loss after epoch 3: 0.5", "epoch=3 loss=0.5\n" },
        { "mAP50(B)=0.7 acc (top 1): 3", "mAP50(B)=0.7 top~1 acc (top 1)=3\n" },
        { "f1 (micro)  0.8", "f1 (micro)~0.8\n" },
        { "0.93 accuracy in all", "accuracy~0.93\n" },
        { "[ 7/78] Acc: 75.0 (40.0)", "Acc=40 @7 /78\n" },
        { "Acc: 0.95 (0.02)", "Acc=0.95\n" },
        { "Acc: 84.3% (843/1000)", "Acc=84.3\n" },
        { "12/31 10:22:33 loss=1", "loss=1\n" },
        { "RMSE 0.93 0.92 0.94", "" },
        { "mAP@.5 mAP@.5:.95", "" },
        { "a=1 b=2\b\b\b\b\b5", "a=5 b=2\n" },
        { "a=0.55\b\b4", "a=0.4\n" },
    };
    assert_examples(unnamed, examples);
    assert_examples(loss, examples);
}

TEST(rows_are_read_by_the_header_above_them)
{
    const struct example examples[] = {
        { "epoch  loss  time\n0  0.5  00:12\nsaved\n1  0.25  00:11\n",
          "epoch=0 loss=0.5\nepoch=1 loss=0.25\n" },
        { "a\nb\nc\nd\ne\nf\n| val loss | n |\n|---|---|\n| 0.5 | 3 |\n", "val loss=0.5 n=3\n" },
        { "     p    r\n\nmacro avg   0.5   0.25\n", "p=0.5 r=0.25\n" },
        { "Class  P  m@.5 m@.9: 100%|##| 4/4\nall  0.1  0.2  0.3\n", "P=0.1 m@.5=0.2 m@.9=0.3\n" },
        { "Epoch  box\n1/9  0.5: 100%|##| 8/8\n", "Epoch=1 /9 box=0.5\n" },
        { "CMC curve\nRank-1  : 83.9%\n", "Rank-1=83.9\n" },
        { "a  b\nmore words here\n1  2\n", "" },
        { "a  b\n\n\n\n\n\n\n1  2\n", "" },
    };
    assert_examples(unnamed, examples);
}

TEST(counters_need_no_sign)
{
    const struct example epochs[] = {
        { "Epoch 3/10", "epoch=3 /10\n" },
        { "Epoch 3: 100%|##| 4/4", "epoch=3 @4 /4\n" },
        { "epoch 3", "epoch=3\n" },
        { "[EPOCH 003] loss=1", "epoch=3 loss=1\n" },
        { "Epoch [3/10], Step [100/600]", "epoch=3 /10 Step~100 @100 /600\n" },
        { "Epoch: [ 3][10/500]", "epoch=3 @10 /500\n" },
        { "epoch=2.5", "epoch=2.5\n" },
        { "best_epoch 3, 2s/epoch 4, epochs 5", "best_epoch~3 epochs~5\n" },
        { "Epoch[2] fold_1 Epoch(val) [4]", "epoch=2 fold~1 epoch=4\n" },
        { "epoch 2 of 9", "epoch=2 /9\n" },
        { "[12]\tauc: 1\n13: auc: 2", "iteration~12 auc=1\niteration~13 auc=2\n" },
    };
    assert_examples(unnamed, epochs);

    const struct example steps[] = {
        { "Epoch [3/10], Step [100/600]", "epoch=3 /10 step=100 @100 /600\n" },
        { "step 7: loss=1", "step=7 loss=1\n" },
    };
    assert_examples((struct setup){ .step = "step" }, steps);

    const struct example respelt[] = { { "epoch 3", "Epoch=3\n" } };
    assert_examples((struct setup){ .step = "Epoch" }, respelt);
}

TEST(names_have_a_longest_length)
{
    for (int len = METRIC_MAX_NAME; len <= METRIC_MAX_NAME + 1; len++) {
        AUTO_FREE char *name = xasprintf("n%0*d", len - 1, 0);
        AUTO_FREE char *lines = xasprintf("%s=1\n{'%s': 2}\n", name, name);
        AUTO_FREE char *both = xasprintf("%s=1\n%s=2\n", name, name);
        assert_transcript(unnamed, lines, strlen(lines), len == METRIC_MAX_NAME ? both : "");
    }
}

TEST(a_crowded_line_keeps_the_metric_and_the_step)
{
    AUTO(buf_free) struct buf line = { 0 };
    AUTO(buf_free) struct buf expected = { 0 };
    for (int i = 0; i < 2 * METRIC_MAX_PER_LINE; i++)
        buf_addf(&line, "m%d=1 ", i);
    buf_adds(&line, "step=4 loss=1 other=5 loss=2");
    for (int i = 0; i < METRIC_MAX_PER_LINE - 2; i++)
        buf_addf(&expected, "m%d=1 ", i);
    buf_adds(&expected, "step=4 loss=2\n");
    struct setup setup = { .name = "loss", .step = "step" };
    assert_transcript(setup, line.data, line.len, expected.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_are_found_in_order),
        cmocka_unit_test(a_number_is_read_whole),
        cmocka_unit_test(part_of_a_token_is_no_number),
        cmocka_unit_test(wrappers_of_one_number_are_opened),
        cmocka_unit_test(times_paths_and_tracebacks_give_no_names),
        cmocka_unit_test(json_and_python_dicts_give_their_numbers),
        cmocka_unit_test(a_table_of_two_columns_gives_its_rows),
        cmocka_unit_test(only_a_name_with_odd_characters_changes_what_is_found),
        cmocka_unit_test(what_people_read_as_a_value_is_one),
        cmocka_unit_test(rows_are_read_by_the_header_above_them),
        cmocka_unit_test(counters_need_no_sign),
        cmocka_unit_test(names_have_a_longest_length),
        cmocka_unit_test(a_crowded_line_keeps_the_metric_and_the_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
