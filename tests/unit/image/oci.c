#include "../unit.h"

#include "image/oci.h"

#define TAIL "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DIGEST(first) "'sha256:" #first TAIL "'"
#define CONFIG_TYPE "'application/vnd.oci.image.config.v1+json'"
#define CONFIG "'config': {'mediaType': " CONFIG_TYPE ", 'size': 2, 'digest': " DIGEST(0) "}"
#define LAYER "{'mediaType': 'zstd', 'size': 9, 'digest': " DIGEST(1) ", 'annotations': {'a': 'b'}}"
#define ROOTFS "'rootfs': {'diff_ids': [" DIGEST(2) "]}"

/* Single quotes stand for double ones. */
static json_t *parse(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *at = copy; (at = strchr(at, '\'')); at++)
        *at = '"';
    json_t *value = json_loads(copy, 0, NULL);
    assert_non_null(value);
    return value;
}

static int load(const char *manifest_text, const char *config_text, struct oci_image *image,
                struct error *err)
{
    AUTO_JSON json_t *manifest = parse(manifest_text);
    AUTO_JSON json_t *config = parse(config_text);
    if (oci_read_manifest(manifest, image, err) < 0)
        return -1;
    return oci_read_config(config, "amd64", image, err);
}

TEST(an_index_gives_the_baseline_variant_for_linux)
{
    AUTO_JSON json_t *index = parse(
        "{'manifests': [{'platform': {'os': 'unknown', 'architecture': 'unknown'}},"
        " {'platform': {'os': 'windows', 'architecture': 'amd64'}},"
        " {'platform': {'os': 'linux', 'architecture': 'amd64', 'variant': 'v3'}},"
        " {'platform': {'os': 'linux', 'architecture': 'amd64'}, 'digest': 'sha256:7" TAIL "'},"
        " {'platform': {'os': 'linux', 'architecture': 'arm64'}, 'digest': '../a'}, null]}");
    struct digest digest;
    assert_ok(oci_select_manifest(index, "amd64", &digest, &err));
    assert_string_equal(digest_hex(&digest), "7" TAIL);
    assert_fails(oci_select_manifest(index, "arm64", &digest, &err), ERR_INVALID, "malformed");
    assert_fails(oci_select_manifest(index, "s390x", &digest, &err), ERR_INVALID,
                 "for windows/amd64, linux");
}

TEST(anything_but_an_image_for_this_platform_is_refused)
{
    static const char *const cases[][3] = {
        { "{'schemaVersion': 1}", "{}", "first format" },
        { "[]", "{}", "manifest is malformed" },
        { "{" CONFIG ", 'layers': [{'mediaType': 'a', 'size': 1, 'digest': '../a'}]}", "{}",
          "manifest is malformed" },
        { "{'config': {'mediaType': 'helm', 'size': 2, 'digest': " DIGEST(0) "}}", "{}",
          "not a container image, but helm" },
        { "{" CONFIG ", 'layers': []}", "{" ROOTFS "}", "config is malformed" },
        { "{" CONFIG ", 'layers': [" LAYER "]}",
          "{" ROOTFS ", 'os': 'linux', 'architecture': 'arm64'}", "it is for linux/arm64" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(oci_image_free) struct oci_image image = { 0 };
        assert_fails(load(cases[i][0], cases[i][1], &image, &err), ERR_INVALID, cases[i][2]);
    }
}

TEST(an_extended_image_keeps_the_config_of_its_base)
{
    AUTO(oci_image_free) struct oci_image image = { 0 };
    assert_ok(load("{" CONFIG ", 'layers': [" LAYER "]}",
                   "{'os': 'linux', 'architecture': 'amd64', " ROOTFS ", 'history': null,"
                   " 'config': {'Env': ['PATH=/a', 'PATHS=/b', 'PATH=/c'], 'Labels': {'d': 'e'}}}",
                   &image, &err));
    assert_string_equal(oci_getenv(&image, "PATH"), "/c");
    assert_null(oci_getenv(&image, "PAT"));
    oci_setenv(&image, "PATH", "/new");
    oci_add_layer(&image, &(struct layer){ { { "sha256:3" TAIL }, 5 }, { "sha256:4" TAIL } },
                  "ours");

    AUTO_JSON json_t *expected =
        parse("{'os': 'linux', 'architecture': 'amd64', 'history': [{}, {'created_by': 'ours'}],"
              " 'rootfs': {'diff_ids': ['sha256:2" TAIL "', 'sha256:4" TAIL "']},"
              " 'config': {'Env': ['PATHS=/b', 'PATH=/new'], 'Labels': {'d': 'e'}}}");
    assert_true(json_equal(image.config, expected));
    AUTO_FREE char *manifest = oci_write_manifest(&image, image.config_blob);
    assert_contains(manifest, "\"annotations\": {\"a\": \"b\"}}, {\"mediaType\": "
                              "\"application/vnd.oci.image.layer.v1.tar+gzip\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_gives_the_baseline_variant_for_linux),
        cmocka_unit_test(anything_but_an_image_for_this_platform_is_refused),
        cmocka_unit_test(an_extended_image_keeps_the_config_of_its_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
