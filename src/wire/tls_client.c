#include "wire/tls_client.h"

#include <bearssl.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

/* An uncompressed point of P-256. */
#define PUBLIC_KEY_BYTES ((size_t)65)

#define SEED_BYTES 32

/* It lies in memory that forked processes share. Nobody waits for `is_locked`, so a process that is
 * killed while it holds the lock only costs the others full handshakes. */
struct tls_client {
    unsigned char public_key[PUBLIC_KEY_BYTES];
    atomic_bool is_locked;
    br_ssl_session_parameters session;

    /* Each connection copies this. Choosing ciphers asks the processor what it has, which is slow
     * in a virtual machine. */
    br_ssl_client_context with_ciphers;
};

struct client_end {
    struct tls tls;
    struct tls_client *client;
    br_ssl_client_context context;
    br_x509_knownkey_context known_key;
    unsigned char records[BR_SSL_BUFSIZE_BIDI];
};

/* Without the processor's instructions for it, AES is several times slower than ChaCha20. */
static void choose_ciphers(br_ssl_engine_context *engine)
{
    static const uint16_t aes = BR_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
    static const uint16_t chacha = BR_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256;
    bool has_fast_aes = br_aes_x86ni_ctr_get_vtable() && br_ghash_pclmul_get();
    const uint16_t suites[] = { has_fast_aes ? aes : chacha, has_fast_aes ? chacha : aes };
    br_ssl_engine_set_versions(engine, BR_TLS12, BR_TLS12);
    br_ssl_engine_set_suites(engine, suites, ARRAY_LEN(suites));
    br_ssl_engine_set_hash(engine, br_sha256_ID, &br_sha256_vtable);
    br_ssl_engine_set_prf_sha256(engine, br_tls12_sha256_prf);
    br_ssl_engine_set_default_ecdsa(engine);
    br_ssl_engine_set_default_aes_gcm(engine);
    br_ssl_engine_set_default_chapol(engine);
}

static int map_shared(size_t size, void **out, struct error *err)
{
    *out = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return *out == MAP_FAILED ? error_errno(err, errno, "make room for a TLS session") : 0;
}

int tls_client_new(const char *public_key, struct tls_client **out, struct error *err)
{
    size_t digits = strspn(public_key, "0123456789abcdef");
    if (digits != 2 * PUBLIC_KEY_BYTES || public_key[digits])
        return error_set(err, ERR_INVALID, "the coordinator's public key is %s",
                         *public_key ? "malformed" : "missing");
    void *memory;
    if (map_shared(sizeof(struct tls_client), &memory, err) < 0)
        return -1;
    struct tls_client *client = memory;
    for (size_t i = 0; i < PUBLIC_KEY_BYTES; i++) {
        char pair[] = { public_key[2 * i], public_key[2 * i + 1], '\0' };
        client->public_key[i] = (unsigned char)strtoul(pair, NULL, 16);
    }
    br_ssl_client_zero(&client->with_ciphers);
    choose_ciphers(&client->with_ciphers.eng);
    *out = client;
    return 0;
}

void tls_client_free(struct tls_client *client)
{
    if (client)
        munmap(client, sizeof(*client));
}

static bool load_session(struct client_end *end)
{
    if (atomic_exchange(&end->client->is_locked, true))
        return false;
    br_ssl_engine_set_session_parameters(&end->context.eng, &end->client->session);
    bool has_session = end->client->session.session_id_len > 0;
    end->client->is_locked = false;
    return has_session;
}

static void save_session(struct client_end *end)
{
    if (atomic_exchange(&end->client->is_locked, true))
        return;
    br_ssl_engine_get_session_parameters(&end->context.eng, &end->client->session);
    end->client->is_locked = false;
}

static int explain_failure(const struct client_end *end, struct error *err)
{
    int code = br_ssl_engine_last_error(&end->context.eng);
    if (code == BR_ERR_BAD_SIGNATURE)
        return error_set(err, ERR_DENIED, "the server does not have this run's TLS key");
    if (end->tls.is_ready)
        return error_set(err, ERR_TRANSIENT, "the encrypted connection broke (BearSSL error %d)",
                         code);
    return error_set(err, ERR_TRANSIENT,
                     "the server does not speak drover's TLS (BearSSL error %d)", code);
}

/* Empties the engine's buffers, without which it takes no more. */
static void collect(br_ssl_engine_context *engine, struct buf *plain, struct buf *to_send)
{
    for (;;) {
        size_t len;
        const unsigned char *data;
        if ((data = br_ssl_engine_sendrec_buf(engine, &len))) {
            buf_add(to_send, data, len);
            br_ssl_engine_sendrec_ack(engine, len);
        } else if (plain && (data = br_ssl_engine_recvapp_buf(engine, &len))) {
            buf_add(plain, data, len);
            br_ssl_engine_recvapp_ack(engine, len);
        } else {
            return;
        }
    }
}

/* Moves as much of `bytes` into `room` as fits, and returns how much that was. */
static size_t move_into(unsigned char *room, size_t room_len, struct bytes *bytes)
{
    size_t len = MIN(room_len, bytes->len);
    memcpy(room, bytes->data, len);
    bytes->data += len;
    bytes->len -= len;
    return len;
}

static int client_decrypt(struct tls *tls, struct bytes received, struct buf *plain,
                          struct buf *to_send, struct error *err)
{
    struct client_end *end = (struct client_end *)tls;
    br_ssl_engine_context *engine = &end->context.eng;
    for (;;) {
        collect(engine, plain, to_send);
        if (!tls->is_ready && br_ssl_engine_current_state(engine) & BR_SSL_SENDAPP) {
            tls->is_ready = true;
            save_session(end);
        }
        size_t len;
        unsigned char *room = br_ssl_engine_recvrec_buf(engine, &len);
        if (!room)
            return explain_failure(end, err);
        if (received.len == 0)
            return 0;
        br_ssl_engine_recvrec_ack(engine, move_into(room, len, &received));
    }
}

static int client_encrypt(struct tls *tls, struct bytes plain, struct buf *to_send,
                          struct error *err)
{
    struct client_end *end = (struct client_end *)tls;
    br_ssl_engine_context *engine = &end->context.eng;
    while (plain.len > 0) {
        size_t len;
        unsigned char *room = br_ssl_engine_sendapp_buf(engine, &len);
        if (!room)
            return explain_failure(end, err);
        br_ssl_engine_sendapp_ack(engine, move_into(room, len, &plain));
        br_ssl_engine_flush(engine, false);
        collect(engine, NULL, to_send);
    }
    return 0;
}

static void client_free(struct tls *tls)
{
    explicit_bzero(tls, offsetof(struct client_end, records));
    free(tls);
}

static const struct tls_ops client_ops = {
    .decrypt = client_decrypt,
    .encrypt = client_encrypt,
    .free = client_free,
};

static void leave_to_owner(struct tls *tls)
{
    (void)tls;
}

static const struct tls_ops shared_client_ops = {
    .decrypt = client_decrypt,
    .encrypt = client_encrypt,
    .free = leave_to_owner,
};

/* By itself BearSSL would rely on RDRAND alone, or on the image's /dev/urandom. If it finds no
 * source at all, the handshake fails. */
static void add_entropy(br_ssl_engine_context *engine)
{
    unsigned char seed[SEED_BYTES];
    if (getrandom(seed, sizeof(seed), 0) == sizeof(seed))
        br_ssl_engine_inject_entropy(engine, seed, sizeof(seed));
}

static void begin_connection(struct client_end *end)
{
    struct tls_client *client = end->client;
    br_ssl_engine_context *engine = &end->context.eng;
    end->tls.is_ready = false;
    end->context = client->with_ciphers;
    add_entropy(engine);

    br_ec_public_key key = { BR_EC_secp256r1, client->public_key, PUBLIC_KEY_BYTES };
    br_x509_knownkey_init_ec(&end->known_key, &key, BR_KEYTYPE_SIGN);
    br_ssl_engine_set_x509(engine, &end->known_key.vtable);
    br_ssl_engine_add_flags(engine, BR_OPT_NO_RENEGOTIATION);
    br_ssl_engine_set_buffer(engine, end->records, sizeof(end->records), true);

    /* A failure here closes the engine, which the first decrypt() reports. */
    br_ssl_client_reset(&end->context, NULL, load_session(end));
}

struct tls *tls_client_open(struct tls_client *client)
{
    struct client_end *end = xmalloc(sizeof(*end));
    end->tls.ops = &client_ops;
    end->client = client;
    begin_connection(end);
    return &end->tls;
}

int tls_client_new_shared_end(struct tls_client *client, struct tls **out, struct error *err)
{
    void *memory;
    if (map_shared(sizeof(struct client_end), &memory, err) < 0)
        return -1;
    struct client_end *end = memory;
    end->tls.ops = &shared_client_ops;
    end->client = client;
    *out = &end->tls;
    return 0;
}

void tls_client_reset_shared_end(struct tls *tls)
{
    begin_connection((struct client_end *)tls);
}

void tls_client_free_shared_end(struct tls *tls)
{
    if (tls)
        munmap(tls, sizeof(struct client_end));
}
