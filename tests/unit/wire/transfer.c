#include "../scratch.h"

#include <limits.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "wire/transfer.h"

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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
