#include "fixture.h"

#include "spec/profile.h"

static struct profile_file file_of(const char *text)
{
    static char *built_in[] = { "local", "kube", NULL };
    return (struct profile_file){ "p.yaml", text, strlen(text), { .items = built_in, .len = 2 } };
}

static int try_extract(const char *text, const char *name, struct buf *out, struct error *err)
{
    const struct profile_file file = file_of(text);
    struct spec_profile on = strcmp(name, "local") == 0 ? LOCAL : KUBE(NULL);
    AUTO(arena_free) struct arena arena = { 0 };
    struct spec_profile profile;
    if (profile_extract(&file, name, on.capabilities, &arena, &profile, err) < 0)
        return -1;
    assert_string_equal(profile.name, name);
    buf_adds(out, profile.text);
    return 0;
}

static void assert_extracts(const char *text, const char *name, const char *expected)
{
    AUTO(buf_free) struct buf extracted = { 0 };
    assert_ok(try_extract(text, name, &extracted, &err));
    assert_string_equal(buf_str(&extracted), expected);
}

static void assert_unusable(const char *text, const char *name, const char *message)
{
    AUTO(buf_free) struct buf extracted = { 0 };
    assert_fails(try_extract(text, name, &extracted, &err), ERR_INVALID, message);
}

TEST(local_and_kube_always_exist)
{
    assert_extracts("", "local", "");
    assert_extracts("a: {image: i}", "kube", "");
    assert_extracts("kube:", "kube", "");
    assert_extracts("local: {parallel: 2}", "local", "parallel: 2\n");

    const char *text = "b: 1\nx-shared: {}\nkube: {}\na: {}";
    AUTO(strlist_free) struct strlist names = { 0 };
    const struct profile_file file = file_of(text);
    assert_ok(profile_list(&file, &names, &err));
    assert_items(&names, "local|kube|b|a");
}

TEST(the_text_holds_one_profile_with_its_aliases_resolved)
{
    assert_extracts("a: &a {namespace: one, image: &i python, x-note: private}\nb: {<<: *a, "
                    "namespace: two, coordinator_image: *i}\nc: {context: other}",
                    "b", "namespace: two\nimage: python\ncoordinator_image: python\n");
}

TEST(values_keep_their_kind_and_spelling)
{
    assert_extracts("a: {env: {A: 1.10, B: '1', C: , D: 'null'}, isolate: yes}", "a",
                    "env:\n  A: 1.10\n  B: \"1\"\n  C:\n  D: \"null\"\nisolate: yes\n");

    AUTO(buf_free) struct buf text = { 0 };
    assert_ok(try_extract(
        "a: {install: \" a\\n\\tb # c\\N\\n\\n\", context: 1e999, pod: {spec: {'<<': [[], {}]}}}",
        "a", &text, &err));
    AUTO_JSON json_t *keys = NULL;
    assert_ok(profile_to_json(KUBE(buf_str(&text)), &keys, &err));
    assert_string_equal(json_get_text(keys, "install"), " a\n\tb # c\xc2\x85\n\n");
    assert_string_equal(json_get_text(keys, "context"), "1e999");
    assert_json(json_at(keys, "pod.spec"), "{\"<<\": [[], {}]}");
}

TEST(a_mistake_is_given_with_its_line)
{
    assert_unusable("a:\n  resources:\n    gpu: two\n", "a",
                    "p.yaml:3:10: a.resources.gpu: expected");
    assert_unusable("local:\n  context: c\n", "local",
                    "p.yaml:2:3: local.context: \"local\" is this");
    assert_unusable("a: text\n", "a", "p.yaml:1:4: a: expected a map of keys");
    assert_unusable("a b: {}\n", "a b", "not a profile's name");
    assert_unusable("- a\n", "local", "p.yaml:1:1: expected a map of profiles");
    assert_unusable("a:\n  image:\xc2\xa0i\n", "a", "p.yaml:2:3: a: a no-break space follows");
    assert_unusable("gke-gpu: {}\n", "gke-cpu",
                    "there is no profile \"gke-cpu\" in p.yaml; did you mean \"gke-gpu\"?");
    assert_unusable("x-shared: {}\n", "x-shared", "use one of local, kube");
}

TEST(a_broken_profile_does_not_block_the_others)
{
    const char *const mistakes[] = {
        "  imgae: i\n",  "  image: [i\n", "\timage: i\n", "  image: i\n  image: j\n",
        "  image: *i\n", "  image: 'i\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        AUTO_FREE char *text = xasprintf(
            "x-n: &n two\na:\n  namespace: one\nbad:\n%sb:\n  namespace: *n\nc: {seed: x}\n",
            mistakes[i]);
        assert_extracts(text, "a", "namespace: one\n");
        assert_extracts(text, "b", "namespace: two\n");
        assert_extracts(text, "local", "");
        assert_unusable(text, "bad", "p.yaml:");
    }
    assert_unusable("bad:\n  image: [\nc: {seed: x}\n", "c", "p.yaml:3:11: c.seed: expected");
}

TEST(a_key_that_lost_its_indentation_is_not_dropped)
{
    assert_unusable("a:\n  image: i\nnamespace: n\n", "a",
                    "p.yaml:3:1: namespace: this is a key, where a profile's name should be");
    assert_unusable("resources:\n  gpu: 1\n", "kube", "indent it under a name");
    assert_unusable("a:\n  resources:\ngpu: 1\n  namespace: n\n", "a", "not valid YAML");
}

TEST(aliases_cannot_make_a_profile_too_large_to_store)
{
    AUTO_FREE char *text =
        xasprintf("x-a: &a '%0*d'\na: {env: {A: *a, B: *a, C: *a}}", (int)SPEC_MAX_BYTES / 2, 0);
    assert_unusable(text, "a", "p.yaml:2:1: a: with aliases expanded, it is over the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_and_kube_always_exist),
        cmocka_unit_test(the_text_holds_one_profile_with_its_aliases_resolved),
        cmocka_unit_test(values_keep_their_kind_and_spelling),
        cmocka_unit_test(a_mistake_is_given_with_its_line),
        cmocka_unit_test(a_broken_profile_does_not_block_the_others),
        cmocka_unit_test(a_key_that_lost_its_indentation_is_not_dropped),
        cmocka_unit_test(aliases_cannot_make_a_profile_too_large_to_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
