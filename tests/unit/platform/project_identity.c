#include "fixture.h"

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
    const char *names;
    const char *files;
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
                     words_of(facts.paths), PROJECT_NAMES, words_of(facts.names), PROJECT_FILES,
                     words_of(facts.files));
}

TEST(a_project_is_known_in_any_checkout_and_no_other_is_taken_for_it)
{
    const struct facts laptop = { "team/repo", "c1", "a.yaml", "repo", "1 2 3 4 5 6" };
    const struct {
        const char *what;
        struct facts facts;
        bool matches;
    } cases[] = {
        { "a shallow clone", { "team/repo", "", "a.yaml", "repo", "7" }, true },
        { "a fork", { "ann/mine", "c1", "a.yaml", "mine", "7" }, true },
        { "a shallow fork", { "ann/repo", "", "a.yaml", "repo", "1 2 7" }, true },
        { "a new history", { "team/repo", "c2", "a.yaml", "repo", "7" }, true },
        { "a moved file", { "team/repo", "c1", "b.yaml a.yaml", "repo", "7" }, true },
        { "an archive", { "", "", "", "app", "1 2 7 8 9 10" }, true },
        { "a changed archive", { "", "", "", "repo", "7" }, true },
        { "another file", { "team/repo", "c1", "b/a.yaml", "repo", "1 2 3 4 5 6" }, false },
        { "another history", { "", "c2", "a.yaml", "repo", "1 2 3 4 5 6" }, false },
        { "a shallow namesake", { "bob/repo", "", "a.yaml", "repo", "7" }, false },
        { "one template", { "team/other", "", "a.yaml", "other", "1 2 3 4 5 7" }, false },
        { "one licence", { "", "", "", "app", "1 7 8 9 10 11" }, false },
    };
    AUTO_JSON json_t *own = identity_of(laptop);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *other = identity_of(cases[i].facts);
        if (project_identity_matches(own, other) != cases[i].matches ||
            project_identity_matches(other, own) != cases[i].matches)
            fail_msg("%s is misjudged", cases[i].what);
    }
    assert_true(project_identity_matches(NULL, own));
}

TEST(a_checkout_that_knows_little_does_not_change_who_else_matches)
{
    AUTO_JSON json_t *laptop =
        identity_of((struct facts){ "team/repo", "c1", "a.yaml", "repo", "1 2 3" });
    AUTO_JSON json_t *fork = identity_of((struct facts){ "ann/mine", "c1", "a.yaml", "mine", "7" });
    AUTO_JSON json_t *other_file =
        identity_of((struct facts){ "team/repo", "c1", "b.yaml", "repo", "1 2 3" });
    const struct facts later[] = {
        { "mirror/repo", "", "a.yaml", "repo", "1 2 4" },
        { "", "", "", "app", "1 2 4" },
    };
    for (size_t i = 0; i < ARRAY_LEN(later); i++) {
        AUTO_JSON json_t *recorded = identity_of(later[i]);
        project_identity_add_earlier(recorded, laptop);
        assert_true(project_identity_matches(recorded, fork));
        assert_false(project_identity_matches(recorded, other_file));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_remote_is_the_same_by_any_protocol_and_holds_no_credential),
        cmocka_unit_test(a_project_is_known_in_any_checkout_and_no_other_is_taken_for_it),
        cmocka_unit_test(a_checkout_that_knows_little_does_not_change_who_else_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
