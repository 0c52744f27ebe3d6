#include "../scratch.h"

#include <sys/stat.h>

TEST(a_file_may_fill_its_limit_but_not_pass_it)
{
    AUTO(buf_free) struct buf text = { 0 };
    put_file("file", "1234");
    assert_ok(fs_read("file", 4, &text, &err));
    assert_fails(fs_read("file", 3, &text, &err), ERR_INVALID, "the limit of 3 B");
    assert_fails(fs_read("missing", 3, &text, &err), ERR_NOT_FOUND, "missing");
}

TEST(replacing_leaves_no_temporary_file_even_when_it_fails)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    put_file("file", "old");
    put_file("file", "new");
    put_file("Folder/inner", "");
    assert_fails(fs_replace("Folder", "x", 1, &err), ERR_SYSTEM, "write Folder");
    assert_file("file", "new");
    assert_ok(fs_list(".", &names, &err));
    assert_int_equal(names.len, 2);
    assert_string_equal(names.items[0], "Folder");
}

TEST(removal_takes_read_only_parts_and_follows_no_link)
{
    put_file("kept/file", "here");
    put_file("gone/locked/file", "");
    assert_int_equal(symlink("../kept", "gone/link") | chmod("gone/locked", 0500), 0);
    assert_ok(fs_remove("gone", &err));
    assert_ok(fs_remove("gone", &err));
    assert_int_equal(access("gone", F_OK), -1);
    assert_file("kept/file", "here");
}

TEST(a_file_in_memory_is_read_from_its_start)
{
    char text[8] = "";
    AUTO_FD int fd = fd_from_memory("test", "abc", 3);
    assert_int_equal(read(fd, text, sizeof(text) - 1), 3);
    assert_string_equal(text, "abc");
}

TEST(a_program_is_a_file_that_can_be_run)
{
    put_file("work/bin/tool", "");
    put_file("work/bin/plain", "");
    put_file("work/bin/python/module", "");
    put_file("work/own", "");
    assert_int_equal(chmod("work/bin/tool", 0700) | chmod("work/own", 0700), 0);
    const struct {
        const char *name;
        const char *search_path;
        bool found;
    } cases[] = {
        { "tool", "/nowhere:bin", true }, { "tool", "/nowhere", false }, { "tool", NULL, false },
        { "plain", "bin", false },        { "python", "bin", false },    { "own", "bin", false },
        { "own", "bin:", true },          { "./own", "/nowhere", true }, { "bin/tool", NULL, true },
        { "/bin/sh", "bin", true },       { "sh", "bin:/bin", true },    { "./bin", "bin", false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(fs_has_program(cases[i].name, cases[i].search_path, "work"),
                         cases[i].found);
}

TEST(a_file_in_place_of_a_folder_is_named_and_kept)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    put_file("file", "kept");
    assert_fails(fs_make_dirs("file/a/b", 0700, &err), ERR_SYSTEM, "create the folder file/a/b");
    assert_fails(fs_list("file", &names, &err), ERR_SYSTEM, "open the folder file");
    assert_fails(fs_sync("file/a", &err), ERR_SYSTEM, "write file/a to the disk");
    assert_fails(fs_remove("file/a", &err), ERR_SYSTEM, "remove file/a");
    assert_file("file", "kept");
}

TEST(no_folder_is_made_through_a_broken_link)
{
    assert_int_equal(symlink("nowhere", "link"), 0);
    assert_fails(fs_make_dirs("link/a/b", 0700, &err), ERR_NOT_FOUND, "create the folder link/a");
    assert_int_equal(access("nowhere", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_may_fill_its_limit_but_not_pass_it),
        SCRATCH_TEST(replacing_leaves_no_temporary_file_even_when_it_fails),
        SCRATCH_TEST(removal_takes_read_only_parts_and_follows_no_link),
        SCRATCH_TEST(a_file_in_memory_is_read_from_its_start),
        SCRATCH_TEST(a_program_is_a_file_that_can_be_run),
        SCRATCH_TEST(a_file_in_place_of_a_folder_is_named_and_kept),
        SCRATCH_TEST(no_folder_is_made_through_a_broken_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
