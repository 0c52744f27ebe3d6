#include "../scratch.h"

#include "platform/kubernetes/api/rest_config.h"

#define PEM "-----BEGIN X-----"
#define PEM_BASE64 "LS0tLS1CRUdJTiBYLS0tLS0="
#define SERVER "server: 'https://a.example'"
#define PLUGIN "apiVersion: client.authentication.k8s.io/v1beta1"

static void assert_path(const char *path, const char *relative)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *expected = xasprintf("%s/%s", here, relative);
    assert_string_equal(path, expected);
}

/* Loads sub/config, whose cluster is on line 4 and whose user is on line 7. */
static int load(const char *cluster, const char *user, struct rest_config *config,
                struct error *err)
{
    AUTO_FREE char *text = xasprintf("current-context: work\n"
                                     "clusters:\n- name: c\n  cluster: {%s}\n"
                                     "users:\n- name: u\n  user: {%s}\n"
                                     "contexts: [{name: work, context: {cluster: c, user: u}}]\n",
                                     cluster, user);
    put_file("sub/config", text);
    return rest_config_load(&(struct kube_target){ .files = "sub/config" }, config, err);
}

TEST(the_first_file_to_name_an_entry_supplies_all_of_it)
{
    put_file("empty", "");
    put_file("one", "current-context: ''\n"
                    "clusters: null\n"
                    "users: [{name: u, user: {token: first}}]\n");
    put_file("two", "current-context: b\n"
                    "clusters: [{name: c, cluster: {server: 'A.example:6443/'}}]\n"
                    "users: [{name: u, user: {token: second, as: ada}}]\n");
    put_file("three", "current-context: a\n"
                      "clusters: [{name: unused, cluster: {certificate-authority: absent}}]\n"
                      "contexts:\n"
                      "- {name: a, context: {cluster: c}}\n"
                      "- {name: b, context: {cluster: c, user: u, namespace: team}}\n");
    setenv("KUBECONFIG", "absent::empty:one:two:three", 1);

    AUTO(rest_config_free) struct rest_config current = { 0 };
    assert_ok(rest_config_load(&(struct kube_target){ 0 }, &current, &err));
    assert_string_equal(current.label, "the cluster at https://a.example:6443 (context \"b\")");
    assert_string_equal(current.target.namespace, "team");
    assert_string_equal(current.user.token, "first");
    assert_int_equal(current.user.impersonation.len, 0);

    unsetenv("KUBECONFIG");
    assert_int_equal(chdir("/"), 0);
    AUTO(rest_config_free) struct rest_config named = { 0 };
    const struct kube_target wanted = { .files = current.target.files, .context = "a" };
    assert_ok(rest_config_load(&wanted, &named, &err));
    assert_string_equal(named.target.namespace, "default");
    assert_null(named.user.token);
}

TEST(the_default_file_is_in_the_home_folder)
{
    setenv("HOME", ".", 1);
    AUTO(rest_config_free) struct rest_config config = { 0 };
    const struct kube_target wanted = { .namespace = "mine" };
    assert_fails(rest_config_load(&wanted, &config, &err), ERR_INVALID,
                 "no kubeconfig at ./.kube/");
    put_file(".kube/config", "contexts: [{name: work, context: {cluster: c, namespace: team}}]\n"
                             "clusters: [{name: c, cluster: {" SERVER "}}]\n");
    assert_fails(rest_config_load(&wanted, &config, &err), ERR_INVALID, "no context is current");
    assert_fails(rest_config_load(&(struct kube_target){ .context = "wrok" }, &config, &err),
                 ERR_INVALID, "there is no context \"wrok\"; did you mean \"work\"?");
    assert_ok(rest_config_load(&(struct kube_target){ .context = "work", .namespace = "mine" },
                               &config, &err));
    assert_string_equal(config.target.namespace, "mine");
}

TEST(a_broken_reference_is_reported_with_its_line)
{
    const char *const cases[][2] = {
        { "current-context: x", "config:1:18: current-context: there is no context \"x\"; get" },
        { "current-context: x\ncontexts: [{name: x}]", "config:2:12: the context names no" },
        { "current-context: x\ncontexts: [{name: x, context: {cluster: y}}]",
          "config:2:41: contexts[0].context.cluster: there is no cluster \"y\"" },
        { "current-context: x\ncontexts: 1", "config:2:11: contexts: expected a list" },
        { "words", "config:1:1: this is not a kubeconfig" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        put_file("config", cases[i][0]);
        AUTO(rest_config_free) struct rest_config config = { 0 };
        assert_fails(rest_config_load(&(struct kube_target){ .files = "config" }, &config, &err),
                     ERR_INVALID, cases[i][1]);
    }
}

TEST(relative_paths_start_from_the_file)
{
    put_file("sub/pem", PEM);
    AUTO(rest_config_free) struct rest_config files = { 0 };
    assert_ok(load(SERVER ", certificate-authority: pem",
                   "client-certificate: pem, client-key-data: " PEM_BASE64 ", tokenFile: t", &files,
                   &err));
    assert_string_equal(files.cluster.ca_pem, PEM);
    assert_string_equal(files.user.certificate, PEM);
    assert_string_equal(files.user.key, PEM);
    assert_path(files.user.token_file, "sub/t");

    AUTO(rest_config_free) struct rest_config relative = { 0 };
    AUTO(rest_config_free) struct rest_config on_path = { 0 };
    assert_ok(load(SERVER, "exec: {" PLUGIN ", command: bin/login}", &relative, &err));
    assert_ok(
        load(SERVER, "exec: {" PLUGIN ", command: login, args: null, env: null}", &on_path, &err));
    assert_path(relative.user.plugin.argv.items[0], "sub/bin/login");
    assert_string_equal(on_path.user.plugin.argv.items[0], "login");
    assert_int_equal(on_path.user.plugin.interactive_mode, EXEC_INTERACTIVE_IF_AVAILABLE);
}

TEST(only_the_credential_with_precedence_is_kept)
{
    const struct {
        const char *cluster;
        const char *user;
        const char *token;
    } cases[] = {
        { SERVER, "token: t, exec: {" PLUGIN ", command: login}", "t" },
        { SERVER, "auth-provider: {name: oidc, config: {id-token: t}}", "t" },
        { SERVER, "auth-provider: {name: gcp, config: {access-token: t}}", "t" },
        { SERVER, "", "none" },
        { "server: 'http://a.example'", "token: t", "none" },
        { "server: 'http://a.example'", "exec: {" PLUGIN ", command: login}", "none" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(rest_config_free) struct rest_config config = { 0 };
        assert_ok(load(cases[i].cluster, cases[i].user, &config, &err));
        assert_string_equal(config.user.token ? config.user.token : "none", cases[i].token);
        assert_int_equal(config.user.plugin.argv.len, 0);
    }
}

TEST(an_error_names_the_line_and_quotes_no_credential)
{
    const char *const cases[][3] = {
        { "", "", "config:4:12: clusters[0].cluster: the cluster has no server" },
        { "server: 'ftp://me:hunter2@a.example'", "",
          "4:21: clusters[0].cluster.server: expected" },
        { SERVER ", proxy-url: 'ftp://me:hunter2@p.example'", "", "proxy-url: expected a URL" },
        { SERVER ", tls-server-name: 'me:hunter2@b.example'", "", "expected a host's name" },
        { SERVER ", insecure-skip-tls-verify: hunter2", "", "expected true or false" },
        { SERVER ", insecure-skip-tls-verify: true, certificate-authority-data: " PEM_BASE64, "",
          "a certificate authority is given too" },
        { SERVER, "token: [hunter2]", "config:7:17: users[0].user.token: expected text" },
        { SERVER, "token: \"hunter2\\nHost: x\"", "token: this holds a line break" },
        { SERVER, "as-groups: [\"a\\r\"]", "as-groups: this holds a line break" },
        { SERVER, "password: *hunter2", "config:7:20: this is not valid YAML" },
        { SERVER, "password: !hunter2 x", "config:7:20: this is not valid YAML" },
        { SERVER, "token: hunter2, username: me", "username: a token is given too" },
        { SERVER, "client-key: hunter2", "client-key: there is no such file" },
        { SERVER, "client-key-data: hunter2%", "client-key-data: this is not base64" },
        { SERVER, "client-key-data: hunter22", "this holds no PEM block" },
        { SERVER, "client-key: a, client-key-data: hunter2", "client-key-data is given too" },
        { SERVER, "client-certificate-data: " PEM_BASE64, "has no key; add client-key" },
        { SERVER, "auth-provider: {config: {client-secret: hunter2}}", "uses an exec plugin" },
        { SERVER, "exec: hunter2", "exec: expected a map" },
        { SERVER, "exec: {apiVersion: v1alpha1}", "exec.apiVersion: the apiVersion must be" },
        { SERVER, "exec: {" PLUGIN "}", "the plugin has no command" },
        { SERVER, "exec: {" PLUGIN ", command: a, env: [K=hunter2]}", "env[0]: expected a map" },
        { SERVER, "exec: {" PLUGIN ", command: a, interactiveMode: x}", "expected Never, " },
        { SERVER, "exec: {apiVersion: client.authentication.k8s.io/v1, command: a}",
          "interactiveMode is missing" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(rest_config_free) struct rest_config config = { 0 };
        struct error err = { 0 };
        assert_int_equal(load(cases[i][0], cases[i][1], &config, &err), -1);
        assert_contains(err.message, cases[i][2]);
        assert_null(strstr(err.message, "hunter2"));
        assert_int_equal(err.kind, ERR_INVALID);
    }
}

TEST(a_pod_uses_its_service_account_and_no_proxy)
{
    AUTO(rest_config_free) struct rest_config config = { 0 };
    assert_fails(rest_config_load_in_cluster("account", &config, &err), ERR_SYSTEM,
                 "this is not a pod");
    setenv("KUBERNETES_SERVICE_HOST", "2001:db8::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    setenv("HTTPS_PROXY", "p.example", 1);
    assert_fails(rest_config_load_in_cluster("account", &config, &err), ERR_SYSTEM,
                 "no service account");

    put_file("account/ca.crt", PEM);
    put_file("account/namespace", "team\n");
    assert_ok(rest_config_load_in_cluster("account", &config, &err));
    assert_string_equal(config.label, "the cluster at https://[2001:db8::1]:443");
    assert_string_equal(config.target.namespace, "team");
    assert_string_equal(config.cluster.ca_pem, PEM);
    assert_string_equal(config.user.token_file, "account/token");
    assert_null(config.cluster.proxy);
    clearenv();
}

int main(void)
{
    clearenv();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_first_file_to_name_an_entry_supplies_all_of_it),
        SCRATCH_TEST(the_default_file_is_in_the_home_folder),
        SCRATCH_TEST(a_broken_reference_is_reported_with_its_line),
        SCRATCH_TEST(relative_paths_start_from_the_file),
        SCRATCH_TEST(only_the_credential_with_precedence_is_kept),
        SCRATCH_TEST(an_error_names_the_line_and_quotes_no_credential),
        SCRATCH_TEST(a_pod_uses_its_service_account_and_no_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
