#include "../scratch.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "wire/dir_sync.h"
#include "wire/folder_transfer.h"
#include "wire/volume_helper.h"

/* A receiver in a thread of its own, and the connection that leads to it. */
struct rig {
    struct connection sender;
    struct connection receiver;
    struct transfer_target target;
    pthread_t thread;
    int result;
    struct error failure;
};

static void *receive(void *context)
{
    struct rig *rig = context;
    rig->result = transfer_receive(&rig->receiver, &rig->target, &rig->failure);
    return NULL;
}

static void rig_start(struct rig *rig, const char *root, const char *base)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *rig = (struct rig){ .sender = connection_of(ends[0]),
                         .receiver = connection_of(ends[1]),
                         .target = { root, base, true } };
    assert_int_equal(pthread_create(&rig->thread, NULL, receive, rig), 0);
}

static void rig_send(struct rig *rig, struct message message)
{
    assert_ok(connection_send(&rig->sender, &message, &err));
}

/* Returns the receiver's result. */
static int rig_finish(struct rig *rig, struct error *err)
{
    connection_close(&rig->sender);
    pthread_join(rig->thread, NULL);
    connection_close(&rig->receiver);
    *err = rig->failure;
    return rig->result;
}

static struct tree scan(const char *root)
{
    struct tree tree = { 0 };
    assert_ok(tree_scan(root, (struct tree_filter){ 0 }, &tree, &err));
    return tree;
}

static void copy(const struct tree *tree, const struct tree *base, const char *to,
                 const char *base_folder)
{
    struct rig rig;
    rig_start(&rig, to, base_folder);
    assert_ok(transfer_send(&rig.sender, "from", tree, base, &err));
    rig_send(&rig, message_reply(NULL));
    assert_ok(rig_finish(&rig, &err));
}

TEST(a_folder_arrives_as_it_was)
{
    AUTO_FREE char *large = xasprintf("%*s", (int)MIB, "end");
    put_file("from/a/b/large", large);
    put_file("from/a/empty", "");
    put_file("from/a.sh", "run");
    assert_int_equal(
        chmod("from/a.sh", 0700) | symlink("../nowhere", "from/link") | mkdir("from/z", 0700), 0);
    AUTO(tree_free) struct tree sent = scan("from");
    copy(&sent, NULL, "to", NULL);

    AUTO(tree_free) struct tree got = scan("to");
    assert_paths(&got, "a a/b a/b/large a/empty a.sh link z");
    for (size_t i = 0; i < sent.len; i++) {
        assert_int_equal(got.entries[i].kind, sent.entries[i].kind);
        assert_int_equal(got.entries[i].mode, sent.entries[i].mode);
        assert_int_equal(got.entries[i].modified_ns, sent.entries[i].modified_ns);
    }
    assert_string_equal(tree_find(&got, "link")->target, "../nowhere");
    assert_file("to/a/b/large", large);
}

TEST(an_unchanged_file_comes_from_the_base)
{
    put_file("from/changed", "1");
    put_file("from/removed", "1");
    put_file("from/same", "1");
    AUTO(tree_free) struct tree first = scan("from");
    copy(&first, NULL, "base", NULL);
    put_file("from/changed", "22");
    fs_discard("from/removed");
    AUTO(tree_free) struct tree second = scan("from");
    copy(&second, &first, "to", "base");

    AUTO(tree_free) struct tree base = scan("base");
    AUTO(tree_free) struct tree got = scan("to");
    assert_paths(&got, "changed same");
    assert_int_equal(tree_find(&got, "same")->inode, tree_find(&base, "same")->inode);
    assert_file("to/changed", "22");
    assert_file("base/changed", "1");
}

/* No hard link can lead to another file system. */
TEST(an_unchanged_file_is_copied_where_it_cannot_be_linked)
{
    char base[] = "/dev/shm/drover-test-XXXXXX";
    assert_non_null(mkdtemp(base));
    put_file("from/same", "1");
    AUTO(tree_free) struct tree tree = scan("from");
    copy(&tree, NULL, base, NULL);
    copy(&tree, &tree, "to", base);
    fs_discard(base);
    assert_file("to/same", "1");
}

TEST(no_entry_leaves_the_root)
{
    char here[PATH_MAX];
    assert_non_null(getcwd(here, sizeof(here)));
    AUTO_FREE char *absolute = xasprintf("%s/outside/x", here);
    const struct entry_header folder = { "d", .kind = TREE_FOLDER };
    const struct entry_header link = { "d", "../outside", .kind = TREE_LINK };
    const struct {
        struct entry_header first, second;
        const char *path;
    } cases[] = {
        { folder, folder, "../outside/x" },
        { folder, folder, "d/../../outside/x" },
        { folder, folder, "d/.." },
        { folder, folder, "" },
        { folder, folder, absolute },
        { link, link, "d/x" },
        { folder, link, "d/x" },
    };
    assert_int_equal(mkdir("outside", 0700), 0);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct rig rig;
        struct error failure;
        rig_start(&rig, "to", NULL);
        rig_send(&rig, (struct message){ MESSAGE_ENTRY, .entry = cases[i].first });
        rig_send(&rig, (struct message){ MESSAGE_ENTRY, .entry = cases[i].second });
        rig_send(&rig,
                 (struct message){ MESSAGE_ENTRY, .entry = { cases[i].path, .kind = TREE_FILE } });
        rig_send(&rig, message_reply(NULL));
        assert_int_equal(rig_finish(&rig, &failure), -1);
        assert_int_equal(access("outside/x", F_OK), -1);
        fs_discard("to");
    }
}

TEST(a_link_in_the_way_is_replaced_and_not_followed)
{
    put_file("outside/file", "old");
    put_file("from/file", "new");
    put_file("from/folder/file", "new");
    assert_int_equal(mkdir("to", 0700), 0);
    assert_int_equal(symlink("../outside/file", "to/file") | symlink("../outside", "to/folder"), 0);
    AUTO(tree_free) struct tree tree = scan("from");
    copy(&tree, NULL, "to", NULL);
    assert_file("to/folder/file", "new");
    assert_file("outside/file", "old");
}

TEST(a_file_that_shrank_or_went_since_it_was_listed_fails_both_ends)
{
    static const char *const replacements[] = { "short", NULL };
    for (size_t i = 0; i < ARRAY_LEN(replacements); i++) {
        put_file("from/file", "original");
        AUTO(tree_free) struct tree tree = scan("from");
        if (replacements[i])
            put_file("from/file", replacements[i]);
        else
            fs_discard("from/file");
        struct rig rig;
        rig_start(&rig, "to", NULL);
        assert_fails(transfer_send(&rig.sender, "from", &tree, NULL, &err), ERR_CONFLICT,
                     "changed");
        assert_fails(rig_finish(&rig, &err), ERR_TRANSIENT, "was lost");
    }
}

TEST(a_file_that_grew_since_it_was_listed_arrives_at_its_listed_size)
{
    put_file("from/log", "one");
    AUTO(tree_free) struct tree tree = scan("from");
    put_file("from/log", "one two");
    copy(&tree, NULL, "to", NULL);
    assert_file("to/log", "one");
}

TEST(the_senders_reply_of_failure_is_the_receivers_error)
{
    struct rig rig;
    rig_start(&rig, "to", NULL);
    rig_send(&rig, message_reply(&(struct error){ ERR_NO_SPACE, "no room" }));
    assert_fails(rig_finish(&rig, &err), ERR_NO_SPACE, "no room");
}

TEST(more_data_than_was_announced_is_refused)
{
    struct rig rig;
    rig_start(&rig, "to", NULL);
    rig_send(&rig,
             (struct message){ MESSAGE_ENTRY, .entry = { "f", .kind = TREE_FILE, .size = 1 } });
    rig_send(&rig, (struct message){ MESSAGE_DATA, .data = { "ab", 2 } });
    assert_fails(rig_finish(&rig, &err), ERR_INVALID, "wrong size");
}

static void rig_close(struct rig *rig)
{
    connection_close(&rig->sender);
    connection_close(&rig->receiver);
}
DEFINE_AUTO_STRUCT(struct rig, rig_close)

/* Returns a rig with no thread, whose receiver finds these messages and then the end. */
static struct rig rig_with(const struct message *messages, size_t count)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct rig rig = { .sender = connection_of(ends[0]), .receiver = connection_of(ends[1]) };
    for (size_t i = 0; i < count; i++)
        rig_send(&rig, messages[i]);
    assert_int_equal(shutdown(ends[0], SHUT_WR), 0);
    return rig;
}

#define FILE_ENTRY(...)                                                                            \
    {                                                                                              \
        MESSAGE_ENTRY, .entry = { __VA_ARGS__, .kind = TREE_FILE, .size = 1 }                      \
    }
#define ONE_BYTE                                                                                   \
    {                                                                                              \
        MESSAGE_DATA, .data = { "x", 1 }                                                           \
    }

TEST(an_entry_that_cannot_be_taken_leaves_the_target_as_it_was)
{
    static const struct {
        struct message messages[2];
        const char *base;
        enum error_kind kind;
        const char *text;
    } cases[] = {
        { { ONE_BYTE }, NULL, ERR_INVALID, "out of turn" },
        { { FILE_ENTRY("file", .in_base = true) }, NULL, ERR_INVALID, "out of turn" },
        { { FILE_ENTRY("file", "../outside", .in_base = true) },
          "base",
          ERR_INVALID,
          "outside its folder" },
        { { FILE_ENTRY("file", "link", .in_base = true) },
          "base",
          ERR_INVALID,
          "outside its folder" },
        { { FILE_ENTRY("file"), FILE_ENTRY("next") }, NULL, ERR_INVALID, "wrong size" },
        { { FILE_ENTRY("folder"), ONE_BYTE }, NULL, ERR_SYSTEM, "create to/folder" },
    };
    put_file("outside", "other");
    put_file("to/file", "old");
    put_file("to/folder/inner", "old");
    assert_int_equal(mkdir("base", 0700) | symlink("../outside", "base/link"), 0);
    AUTO(tree_free) struct tree before = scan("to");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(rig_close)
        struct rig rig = rig_with(cases[i].messages, cases[i].messages[1].type ? 2 : 1);
        struct transfer_target target = { "to", cases[i].base, .atomic_files = true };
        assert_fails(transfer_receive(&rig.receiver, &target, &err), cases[i].kind, cases[i].text);
        AUTO(tree_free) struct tree after = scan("to");
        assert_true(tree_equal(&before, &after));
    }
}

TEST(a_source_that_cannot_be_read_is_named)
{
    AUTO(rig_close) struct rig rig = rig_with(NULL, 0);
    AUTO(dir_sync_source_free) struct dir_sync_source source = { 0 };
    put_file("from/file", "text");
    AUTO(tree_free) struct tree tree = scan("from");
    assert_int_equal(
        rename("from/file", "moved") | symlink("../moved", "from/file") | mkfifo("pipe", 0600), 0);
    assert_fails(transfer_send(&rig.receiver, "from", &tree, NULL, &err), ERR_SYSTEM,
                 "read from/file");
    assert_fails(transfer_send_program(&rig.receiver, "gone", "name", &err), ERR_NOT_FOUND,
                 "read gone");
    assert_fails(dir_sync_scan("pipe", true, &source, &err), ERR_INVALID, "neither a file nor");
    assert_false(connection_is_readable(&rig.sender, 0));
}

TEST(a_malformed_listing_makes_no_folder)
{
    static const struct message listings[][2] = {
        { FILE_ENTRY("file"), FILE_ENTRY("second") },
        { { MESSAGE_ENTRY, .entry = { "", .kind = TREE_FOLDER } }, ONE_BYTE },
    };
    for (size_t i = 0; i < ARRAY_LEN(listings); i++) {
        AUTO(rig_close) struct rig rig = rig_with(listings[i], 2);
        struct dir_sync_progress progress = { 0 };
        assert_fails(dir_sync_receive(&rig.receiver, "to/", &progress, &err), ERR_INVALID,
                     "malformed listing");
        assert_int_equal(access("to", F_OK), -1);
    }
}

TEST(a_listing_leaves_out_partial_files_and_needs_an_answer_for_each_entry)
{
    AUTO(rig_close) struct rig rig = rig_with(&(struct message)ONE_BYTE, 1);
    AUTO(dir_sync_source_free) struct dir_sync_source source = { 0 };
    struct dir_sync_progress progress = { 0 };
    put_file("from/a", "");
    put_file("from/b", "");
    put_file("from/.c" TRANSFER_PARTIAL_SUFFIX, "");
    put_file("from/lost+found/d", "");
    assert_ok(dir_sync_scan("from", true, &source, &err));
    assert_paths(&source.tree, "a b");
    assert_fails(dir_sync_send(&rig.receiver, &source, &progress, &err), ERR_INVALID,
                 "malformed answer");
}

TEST(a_volume_helper_reports_a_removal_that_it_refuses)
{
    static const struct {
        const char *top, *path;
        enum error_kind kind;
        const char *text;
    } cases[] = {
        { "top", "", ERR_INVALID, "the whole volume" },
        { "top", ".//.", ERR_INVALID, "the whole volume" },
        { "top", "../top", ERR_INVALID, "leads out of the volume" },
        { "top", "file/inner", ERR_SYSTEM, "Not a directory" },
        { "unmounted", "file", ERR_NOT_FOUND, "open unmounted" },
    };
    put_file("top/file", "kept");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct message op = { MESSAGE_VOLUME_OP, .volume_op = { VOLUME_OP_REMOVE, cases[i].path } };
        AUTO(rig_close) struct rig rig = rig_with(&op, 1);
        volume_helper_serve(&rig.receiver, cases[i].top);
        assert_ok(connection_expect(&rig.sender, MESSAGE_REPLY, &err));
        assert_fails(connection_receive(&rig.sender, &err), cases[i].kind, cases[i].text);
        assert_file("top/file", "kept");
    }
}

TEST(a_volume_helper_removes_a_file_whose_name_is_only_dots)
{
    struct message op = { MESSAGE_VOLUME_OP, .volume_op = { VOLUME_OP_REMOVE, "..." } };
    AUTO(rig_close) struct rig rig = rig_with(&op, 1);
    put_file("top/...", "");
    volume_helper_serve(&rig.receiver, "top");
    assert_int_equal(access("top/...", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_folder_arrives_as_it_was),
        SCRATCH_TEST(an_unchanged_file_comes_from_the_base),
        SCRATCH_TEST(an_unchanged_file_is_copied_where_it_cannot_be_linked),
        SCRATCH_TEST(no_entry_leaves_the_root),
        SCRATCH_TEST(a_link_in_the_way_is_replaced_and_not_followed),
        SCRATCH_TEST(a_file_that_shrank_or_went_since_it_was_listed_fails_both_ends),
        SCRATCH_TEST(a_file_that_grew_since_it_was_listed_arrives_at_its_listed_size),
        SCRATCH_TEST(the_senders_reply_of_failure_is_the_receivers_error),
        SCRATCH_TEST(more_data_than_was_announced_is_refused),
        SCRATCH_TEST(an_entry_that_cannot_be_taken_leaves_the_target_as_it_was),
        SCRATCH_TEST(a_source_that_cannot_be_read_is_named),
        SCRATCH_TEST(a_malformed_listing_makes_no_folder),
        SCRATCH_TEST(a_listing_leaves_out_partial_files_and_needs_an_answer_for_each_entry),
        SCRATCH_TEST(a_volume_helper_reports_a_removal_that_it_refuses),
        SCRATCH_TEST(a_volume_helper_removes_a_file_whose_name_is_only_dots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
