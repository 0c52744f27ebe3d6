#include "platform/kubernetes/api/curl_handle.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "http/header_values.h"

#define CONNECT_TIMEOUT_MS (5 * SECOND_MS)

/* A peer that has vanished is noticed after half a minute. */
#define KEEPALIVE_IDLE_SECONDS 15L
#define KEEPALIVE_INTERVAL_SECONDS 5L
#define KEEPALIVE_PROBES 3

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *peer)
{
    (void)context;
    (void)purpose;
    int fd = socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){ KEEPALIVE_PROBES }, sizeof(int));
    return fd;
}

static void set_connection(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* never wait for a DNS lookup that hangs */
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
}

/* libcurl verifies the certificate against the URL's host. So tls-server-name goes in the URL, and
 * CURLOPT_CONNECT_TO names the real host. */
static void set_url(struct kube_curl *curl, const char *path)
{
    const struct rest_cluster *cluster = &curl->config->cluster;
    const struct url *server = &cluster->server;
    const char *host = server->host;
    if (cluster->server_name && url_is_secure(server)) {
        AUTO_FREE char *connect_to = xasprintf("::%s:%s", server->host, server->port);
        curl->connect_to = curl_slist_append(NULL, connect_to);
        curl_easy_setopt(curl->easy, CURLOPT_CONNECT_TO, curl->connect_to);
        host = cluster->server_name;
    }
    AUTO_FREE char *url =
        xasprintf("%s://%s:%s%s%s", server->scheme, host, server->port, server->path, path);
    curl_easy_setopt(curl->easy, CURLOPT_URL, url);
}

void kube_curl_prepare(struct kube_curl *curl, const struct rest_config *config,
                       const struct kube_credential *credential, const char *path)
{
    const struct http_tls tls = {
        .ca_pem = config->cluster.ca_pem,
        .insecure = config->cluster.insecure,
        .certificate_pem = credential->certificate,
        .key_pem = credential->key,
    };
    *curl = (struct kube_curl){ .easy = http_curl_new(), .config = config };
    curl_easy_setopt(curl->easy, CURLOPT_ERRORBUFFER, curl->detail);
    http_curl_configure(curl->easy, test_override_int("KUBE_CONNECT_MS", CONNECT_TIMEOUT_MS), &tls);
    http_curl_set_proxy(curl->easy, config->cluster.proxy);
    set_connection(curl->easy);
    set_url(curl, path);
}

void kube_curl_add_headers(const struct rest_config *config,
                           const struct kube_credential *credential, struct strlist *headers)
{
    const struct url *server = &config->cluster.server;
    if (text_equal(server->port, url_is_secure(server) ? "443" : "80"))
        strlist_addf(headers, "Host: %s", server->host);
    else
        strlist_addf(headers, "Host: %s:%s", server->host, server->port);
    strlist_add(headers, "User-Agent: " HTTP_USER_AGENT);
    strlist_add(headers, "Accept: application/json, */*"); /* a kubelet refuses JSON alone */
    if (credential->authorization)
        strlist_addf(headers, "Authorization: %s", credential->authorization);
    strlist_add_all(headers, &config->user.impersonation);
}

/* With TLS 1.3, a rejected client certificate shows as a failed read, and only the error's text
 * distinguishes it from a broken connection. */
static bool is_certificate_alert(const char *detail)
{
    return strstr(detail, " alert ") && (strstr(detail, "certificate") || strstr(detail, " ca"));
}

void kube_curl_explain(const struct kube_curl *curl, CURLcode code, struct error *err)
{
    const char *detail = *curl->detail ? curl->detail : curl_easy_strerror(code);
    const struct url *proxy = curl->config->cluster.proxy;
    AUTO(buf_free) struct buf destination = { 0 };
    buf_adds(&destination, curl->config->label);
    if (proxy)
        buf_addf(&destination, " through the proxy %s:%s", proxy->host, proxy->port);
    long proxy_status = 0;
    curl_easy_getinfo(curl->easy, CURLINFO_HTTP_CONNECTCODE, &proxy_status);

    if (http_curl_is_untrusted(code))
        error_record(err, ERR_SYSTEM,
                     "cannot trust %s: %s; if the cluster was made anew, get a new kubeconfig",
                     buf_str(&destination), detail);
    else if (code == CURLE_SSL_CERTPROBLEM || is_certificate_alert(detail))
        error_record(err, ERR_SYSTEM,
                     "the client certificate for %s has expired or is not valid: %s; log in "
                     "again, or get a new kubeconfig",
                     buf_str(&destination), detail);
    else if (proxy_status >= 400 && proxy_status < 500)
        error_record(err, ERR_SYSTEM,
                     "cannot reach %s, which refuses with HTTP %ld; check the proxy's URL and its "
                     "password, or NO_PROXY",
                     buf_str(&destination), proxy_status);
    else
        error_record(err, ERR_TRANSIENT,
                     "cannot reach %s: %s; check the network, and that the cluster is up",
                     buf_str(&destination), detail);
}

CURL *kube_curl_steal(struct kube_curl *curl)
{
    curl_easy_setopt(curl->easy, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(curl->easy, CURLOPT_CONNECT_TO, NULL);
    return STEAL(curl->easy);
}

void kube_curl_free(struct kube_curl *curl)
{
    curl_easy_cleanup(curl->easy);
    curl_slist_free_all(curl->connect_to);
}
