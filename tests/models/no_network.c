/* Preloaded into a process: writes down and refuses every name lookup, connection and datagram
   that is not for this computer. It sits under native libraries and child processes too. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int refused(const char *host) {
    if (!host || !strcmp(host, "localhost") || !strcmp(host, "127.0.0.1") || !strcmp(host, "::1")) return 0;
    FILE *log = fopen(getenv("ATTEMPTS"), "a");
    fprintf(log, "%s\n", host);
    fclose(log);
    errno = ENETUNREACH;
    return 1;
}

static int refused_address(const struct sockaddr *address) {
    char host[INET6_ADDRSTRLEN];
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) return 0;
    const void *number = address->sa_family == AF_INET
        ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
        : (const void *)&((const struct sockaddr_in6 *)address)->sin6_addr;
    return refused(inet_ntop(address->sa_family, number, host, sizeof host));
}

int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                struct addrinfo **result) {
    return refused(host) ? EAI_NONAME : REAL(getaddrinfo)(host, port, hints, result);
}

int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return refused_address(address.__sockaddr__) ? -1 : REAL(connect)(socket, address, size);
}

ssize_t sendto(int socket, const void *data, size_t length, int flags,
               __CONST_SOCKADDR_ARG address, socklen_t size) {
    if (refused_address(address.__sockaddr__)) return -1;
    return REAL(sendto)(socket, data, length, flags, address, size);
}
