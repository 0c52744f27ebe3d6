#include "../scratch.h"

#include <fcntl.h>
#include <stdio.h>

#include "agent/checkpoint/checkpoint_completeness.h"
#include "agent/checkpoint/checkpoint_watch.h"
#include "base/clock.h"

TEST(a_folder_without_its_marker_is_left_out)
{
    static const char *const cases[][2] = {
        { "", "log step-1 step-1/done step-2 step-2/part x x/y" },
        { "step-*/done", "log step-1 step-1/done x x/y" },
        { "*/done", "log step-1 step-1/done" },
        { "**/done", "log step-1 step-1/done" },
        { "log", "log step-1 step-1/done step-2 step-2/part x x/y" },
        { "done", "" },
    };
    put_file("log", "");
    put_file("step-1/done", "");
    put_file("step-2/part", "");
    put_file("x/y", "");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(tree_free) struct tree tree = { 0 };
        struct checkpoint_watch checkpoint = { .source = { ".", cases[i][0] } };
        assert_ok(commit_files_list(&checkpoint.source, &tree, &err));
        assert_paths(&tree, cases[i][1]);
    }
}

TEST(a_finished_folder_is_taken_with_all_its_subfolders)
{
    static const char *const markers[] = { "step-*/done", "*/done", "**/done" };
    put_file("step-1/done", "");
    put_file("step-1/shards/0", "");
    for (size_t i = 0; i < ARRAY_LEN(markers); i++) {
        AUTO(tree_free) struct tree tree = { 0 };
        struct checkpoint_watch checkpoint = { .source = { ".", markers[i] } };
        assert_ok(commit_files_list(&checkpoint.source, &tree, &err));
        assert_paths(&tree, "step-1 step-1/done step-1/shards step-1/shards/0");
    }
}

static bool is_dirty(struct checkpoint_watch *checkpoint)
{
    bool dirty = false;
    assert_ok(checkpoint_watch_scan(checkpoint, &dirty, &err));
    return dirty;
}

TEST(only_uncommitted_files_are_uploaded)
{
    struct checkpoint_watch checkpoint = { .source = { "saves", "" } };
    put_file("saves/model", "1");
    assert_ok(checkpoint_watch_start(&checkpoint, 1, &err));
    assert_false(is_dirty(&checkpoint));

    fs_discard("saves");
    assert_false(is_dirty(&checkpoint));
    assert_ok(fs_make_dirs("saves/next", 0700, &err));
    assert_false(is_dirty(&checkpoint));
    put_file("saves/next/model", "2");
    assert_true(is_dirty(&checkpoint));

    checkpoint_watch_begin_upload(&checkpoint);
    checkpoint_watch_end_upload(&checkpoint, 0, 0);
    assert_true(is_dirty(&checkpoint));
    checkpoint_watch_begin_upload(&checkpoint);
    checkpoint_watch_end_upload(&checkpoint, 2, 0);
    assert_false(is_dirty(&checkpoint));
    checkpoint_watch_free(&checkpoint);
}

/* Makes the watch see a pause of this length. */
static void pause_for(struct checkpoint_watch *checkpoint, int64_t pause_ms)
{
    assert_true(is_dirty(checkpoint));
    checkpoint->seen_since_ms -= pause_ms;
    assert_true(is_dirty(checkpoint));
}

TEST(a_pause_far_shorter_than_the_longest_does_not_end_a_save)
{
    struct checkpoint_watch checkpoint = { .source = { "saves", "" } };
    assert_ok(checkpoint_watch_start(&checkpoint, 0, &err));
    put_file("saves/1/model", "1");
    pause_for(&checkpoint, MINUTE_MS);

    put_file("saves/2/model", "2");
    pause_for(&checkpoint, SECOND_MS);
    checkpoint_watch_begin_upload(&checkpoint);
    assert_int_equal(checkpoint.upload, UPLOAD_UNCONFIRMED);
    put_file("saves/2/optimizer", "2");
    pause_for(&checkpoint, SECOND_MS);
    assert_int_equal(checkpoint.upload, UPLOAD_INVALIDATED);
    checkpoint_watch_end_upload(&checkpoint, 0, 0);

    checkpoint_watch_begin_upload(&checkpoint);
    assert_int_equal(checkpoint.upload, UPLOAD_UNCONFIRMED);
    pause_for(&checkpoint, 15 * SECOND_MS);
    put_file("saves/3/model", "3");
    assert_true(is_dirty(&checkpoint));
    assert_int_equal(checkpoint.upload, UPLOAD_CONFIRMED);
    checkpoint_watch_end_upload(&checkpoint, 1, 0);
    assert_paths(&checkpoint.committed, "1 1/model 2 2/model 2/optimizer");
    checkpoint_watch_free(&checkpoint);
}

TEST(a_marker_needs_no_pause)
{
    struct checkpoint_watch checkpoint = { .source = { "saves", .complete = "*/done" },
                                           .longest_pause_ms = MINUTE_MS };
    put_file("saves/1/done", "");
    assert_true(is_dirty(&checkpoint));
    checkpoint_watch_begin_upload(&checkpoint);
    assert_int_equal(checkpoint.upload, UPLOAD_CONFIRMED);
    checkpoint_watch_free(&checkpoint);
}

TEST(an_open_file_survives_all_but_being_written_over)
{
    AUTO(tree_free) struct tree tree = { 0 };
    put_file("model", "1");
    assert_ok(commit_files_list(&(struct commit_source){ ".", .complete = "" }, &tree, &err));
    AUTO_FD int fd = open("model", O_RDWR | O_APPEND | O_CLOEXEC);
    assert_true(checkpoint_completeness_file_is_intact("model", tree.entries, fd));
    assert_int_equal(rename("model", "model.old"), 0);
    put_file("model", "2");
    assert_true(checkpoint_completeness_file_is_intact("model", tree.entries, fd));
    fs_discard("model.old");
    assert_true(checkpoint_completeness_file_is_intact("model", tree.entries, fd));
    assert_true(fd_write_all(fd, "2", 1));
    assert_false(checkpoint_completeness_file_is_intact("model", tree.entries, fd));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_folder_without_its_marker_is_left_out),
        SCRATCH_TEST(a_finished_folder_is_taken_with_all_its_subfolders),
        SCRATCH_TEST(only_uncommitted_files_are_uploaded),
        SCRATCH_TEST(a_pause_far_shorter_than_the_longest_does_not_end_a_save),
        SCRATCH_TEST(a_marker_needs_no_pause),
        SCRATCH_TEST(an_open_file_survives_all_but_being_written_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
