#include "../scratch.h"

#include <sys/stat.h>

#include "base/file_tree.h"

static struct tree scan(const char *root, struct tree_filter filter)
{
    struct tree tree = { 0 };
    assert_ok(tree_scan(root, filter, &tree, &err));
    return tree;
}

TEST(each_entry_is_listed_in_order_and_found_again)
{
    static const char *const files[] = { "a-b", "a/b", "a/a/a", "a.b", "\xff", "B" };
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        put_file(files[i], "");
    assert_int_equal(symlink("a", "link") | mkfifo("pipe", 0600), 0);
    AUTO(tree_free) struct tree tree = scan(".", (struct tree_filter){ 0 });
    assert_paths(&tree, "B a a/a a/a/a a/b a-b a.b link \xff");
    for (size_t i = 0; i < tree.len; i++)
        assert_ptr_equal(tree_find(&tree, tree.entries[i].path), &tree.entries[i]);
    assert_null(tree_find(&tree, "a/c"));
}

static enum tree_choice choose_by_name(void *context, const struct tree_entry *entry)
{
    (void)context;
    return *entry->path == 's' ? TREE_SKIP : *entry->path == 'l' ? TREE_AS_LINK : TREE_KEEP;
}

TEST(a_filter_skips_a_folder_or_links_to_it)
{
    put_file("root/keep/x", "");
    put_file("root/link/x", "");
    put_file("root/skip/x", "");
    AUTO(tree_free) struct tree tree = scan("root", (struct tree_filter){ choose_by_name, NULL });
    assert_paths(&tree, "keep keep/x link");
    assert_string_equal(tree_find(&tree, "link")->target, "root/link");
}

TEST(a_replaced_file_differs_though_its_contents_do_not)
{
    put_file("file", "1");
    AUTO(tree_free) struct tree first = scan(".", (struct tree_filter){ 0 });
    AUTO(tree_free) struct tree again = scan(".", (struct tree_filter){ 0 });
    put_file("file", "1");
    AUTO(tree_free) struct tree replaced = scan(".", (struct tree_filter){ 0 });
    assert_true(tree_equal(&first, &again));
    assert_false(tree_equal(&first, &replaced));
}

TEST(a_copy_keeps_the_time_and_a_hard_link_the_inode)
{
    put_file("from/file", "text");
    assert_int_equal(mkdir("copy", 0700) | mkdir("share", 0700), 0);
    AUTO(tree_free) struct tree from = scan("from", (struct tree_filter){ 0 });
    const struct tree_entry *file = tree_find(&from, "file");
    assert_ok(tree_copy("from", "copy", file, &err));
    assert_ok(tree_link_or_copy("from/file", "share", file, &err));
    AUTO(tree_free) struct tree all = scan(".", (struct tree_filter){ 0 });
    assert_file("copy/file", "text");
    assert_int_equal(tree_find(&all, "copy/file")->modified_ns, file->modified_ns);
    assert_int_not_equal(tree_find(&all, "copy/file")->inode, file->inode);
    assert_int_equal(tree_find(&all, "share/file")->inode, file->inode);
}

TEST(only_links_that_name_the_root_become_relative)
{
    static const char *const links[][3] = {
        { "a", "/code/file", "file" },
        { "b", "/code//file", "file" },
        { "c", "/code/", "." },
        { "d", "/codex/file", "/codex/file" },
        { "e", "code/file", "code/file" },
        { "sub/f", "/code/file", "../file" },
    };
    put_file("sub/file", "");
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        assert_int_equal(symlink(links[i][1], links[i][0]), 0);
    AUTO(tree_free) struct tree tree = scan(".", (struct tree_filter){ 0 });
    tree_make_links_relative(&tree, "/code");
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        assert_string_equal(tree_find(&tree, links[i][0])->target, links[i][2]);
}

TEST(a_copy_names_the_end_that_is_missing)
{
    put_file("from/file", "text");
    AUTO(tree_free) struct tree from = scan("from", (struct tree_filter){ 0 });
    assert_fails(tree_copy("from", "to", from.entries, &err), ERR_NOT_FOUND, "create to/file");
    assert_int_equal(mkdir("to", 0700) | unlink("from/file"), 0);
    assert_fails(tree_copy("from", "to", from.entries, &err), ERR_NOT_FOUND, "copy from/file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_entry_is_listed_in_order_and_found_again),
        SCRATCH_TEST(a_filter_skips_a_folder_or_links_to_it),
        SCRATCH_TEST(a_replaced_file_differs_though_its_contents_do_not),
        SCRATCH_TEST(a_copy_keeps_the_time_and_a_hard_link_the_inode),
        SCRATCH_TEST(only_links_that_name_the_root_become_relative),
        SCRATCH_TEST(a_copy_names_the_end_that_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
