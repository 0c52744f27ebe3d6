#include "fixture.h"

#include <string.h>

#include "platform/project_identity.h"

TEST(a_remote_is_the_same_by_any_protocol_and_holds_no_credential)
{
    static const char *const urls[] = {
        "git@example.org:team/repo.git",
        "work-alias:Team/Repo",
        "ssh://git@example.org:2222/team/repo.git/",
        "https://token:hush@example.org/team/repo?key=hush",
        "https://example.org/company/team/_git/repo",
        "https://example.org/scm/team/repo.git",
        "/srv/team/repo/.git",
    };
    for (size_t i = 0; i < ARRAY_LEN(urls); i++) {
        AUTO_FREE char *remote = project_identity_remote(urls[i]);
        assert_string_equal(remote, "team/repo");
    }
    static const char *const short_urls[] = {
        "https://token:hush@example.org/repo",
        "https://token:hu/sh@example.org/repo",
        "https://token:h/u@s#h@example.org/repo",
        "token:hush@example.org:repo",
    };
    for (size_t i = 0; i < ARRAY_LEN(short_urls); i++) {
        AUTO_FREE char *remote = project_identity_remote(short_urls[i]);
        assert_string_equal(remote, "repo");
    }
}

/* Each fact is a list of words. */
struct facts {
    const char *remotes;
    const char *first_commits;
    const char *paths;
    const char *local_ids;
    const char *names;
};

static json_t *words_of(const char *text)
{
    json_t *words = json_array();
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, " ")) && *word;)
        json_array_append_new(words, json_string(word));
    return words;
}

static json_t *identity_of(struct facts facts)
{
    return json_pack("{so so so so so}", PROJECT_REMOTES, words_of(facts.remotes),
                     PROJECT_FIRST_COMMITS, words_of(facts.first_commits), PROJECT_PATHS,
                     words_of(facts.paths), PROJECT_LOCAL_IDS, words_of(facts.local_ids),
                     PROJECT_NAMES, words_of(facts.names));
}

TEST(a_project_is_known_in_any_checkout_and_no_other_is_taken_for_it)
{
    const struct facts laptop = { "team/repo", "c1", "a.yaml", "i1", "" };
    const struct facts named = { "team/repo", "c1", "a.yaml", "i1", "digits" };
    const struct facts folder = { "", "", "", "i1", "" };
    const struct facts first_commit = { "", "c1", "a.yaml", "i1", "" };
    const struct {
        const char *what;
        struct facts own;
        struct facts other;
        bool matches;
        bool has_same_key;
    } cases[] = {
        { "a shallow clone", laptop, { "team/repo", "", "a.yaml", "", "" }, true, true },
        { "a namesake", laptop, { "team/repo", "c2", "a.yaml", "", "" }, false, true },
        { "one template", laptop, { "ann/mine", "c1", "a.yaml", "", "" }, false, false },
        { "a fork", laptop, { "ann/mine team/repo", "c1", "a.yaml", "", "" }, true, false },
        { "a moved file", laptop, { "team/repo", "c1", "b.yaml a.yaml", "", "" }, true, false },
        { "a folder that has joined git", laptop, folder, true, false },
        { "a first commit", folder, first_commit, true, true },
        { "an amended one", first_commit, { "", "c2", "a.yaml", "i1", "" }, true, true },
        { "a name that is new", laptop, named, true, false },
        { "a named archive", named, { "", "", "", "", "digits" }, true, true },
        { "another name", named, { "team/repo", "c1", "a.yaml", "i1", "words" }, false, false },
        { "another file", laptop, { "team/repo", "c1", "b/a.yaml", "", "" }, false, false },
        { "another history", laptop, { "", "c2", "a.yaml", "i2", "" }, false, false },
        { "a shallow fork", laptop, { "ann/repo", "", "a.yaml", "", "" }, false, false },
        { "the next checkout", laptop, { "team/other", "c2", "a.yaml", "i1", "" }, false, false },
        { "an archive", laptop, { "", "", "", "i2", "" }, false, false },
        { "another folder", folder, { "", "", "", "i2", "" }, false, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *own = identity_of(cases[i].own);
        AUTO_JSON json_t *other = identity_of(cases[i].other);
        AUTO_FREE char *own_key = project_identity_key(own);
        AUTO_FREE char *other_key = project_identity_key(other);
        if (project_identity_matches(own, other) != cases[i].matches ||
            project_identity_matches(other, own) != cases[i].matches ||
            (strcmp(own_key, other_key) == 0) != cases[i].has_same_key)
            fail_msg("%s is misjudged", cases[i].what);
        assert_true(project_identity_matches(NULL, own));
    }
}

TEST(a_checkout_that_knows_little_does_not_change_who_else_matches)
{
    AUTO_JSON json_t *laptop = identity_of((struct facts){ "team/repo", "c1", "a.yaml", "i1", "" });
    AUTO_JSON json_t *copy = identity_of((struct facts){ "", "c1", "a.yaml", "", "" });
    AUTO_JSON json_t *other_file =
        identity_of((struct facts){ "team/repo", "c1", "b.yaml", "", "" });
    const struct facts later[] = {
        { "team/repo", "", "a.yaml", "", "" },
        { "", "", "", "i1", "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(later); i++) {
        AUTO_JSON json_t *recorded = identity_of(later[i]);
        project_identity_add_earlier(recorded, laptop);
        assert_true(project_identity_matches(recorded, copy));
        assert_false(project_identity_matches(recorded, other_file));
    }
}

static json_t *unpushed_file(const char *id)
{
    json_t *identity = identity_of((struct facts){ "team/repo", "c1", "a.yaml", id, "" });
    json_object_set_new(identity, PROJECT_UNPUSHED, words_of(id));
    return identity;
}

TEST(files_that_two_people_add_to_their_clones_differ_until_one_is_pushed)
{
    AUTO_JSON json_t *anns = unpushed_file("i1");
    AUTO_JSON json_t *bobs = unpushed_file("i2");
    AUTO_JSON json_t *pushed = identity_of((struct facts){ "team/repo", "", "a.yaml", "", "" });
    assert_false(project_identity_matches(anns, bobs));
    assert_true(project_identity_matches(anns, anns));
    assert_true(project_identity_matches(anns, pushed));
}

/* A key is in the selectors of stored Deployments, which could not be updated under another. */
TEST(a_key_stays_the_same_in_every_version)
{
    AUTO_JSON json_t *cloned = identity_of((struct facts){ "team/repo", "", "a.yaml", "", "" });
    AUTO_JSON json_t *named = identity_of((struct facts){ "", "", "", "", "digits" });
    AUTO_FREE char *cloned_key = project_identity_key(cloned);
    AUTO_FREE char *named_key = project_identity_key(named);
    assert_string_equal(cloned_key, "0b3dcf19267c2105");
    assert_string_equal(named_key, "6db53ac58b4b8d4d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_remote_is_the_same_by_any_protocol_and_holds_no_credential),
        cmocka_unit_test(a_project_is_known_in_any_checkout_and_no_other_is_taken_for_it),
        cmocka_unit_test(a_checkout_that_knows_little_does_not_change_who_else_matches),
        cmocka_unit_test(files_that_two_people_add_to_their_clones_differ_until_one_is_pushed),
        cmocka_unit_test(a_key_stays_the_same_in_every_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
