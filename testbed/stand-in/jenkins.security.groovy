package jenkins.security

class ApiTokenProperty implements Serializable {
    final ApiTokenStore tokenStore = new ApiTokenStore()

    void revokeToken(String uuid) { tokenStore.revokeToken(uuid) }
}

class ApiTokenStore implements Serializable {
    private final List<Map> tokens = []

    List<Map> getTokenListSortedByName() { tokens.toSorted { it.name } }
    Map findMatchingToken(String value) { tokens.find { it.value == value } }
    void revokeToken(String uuid) { tokens.removeAll { it.uuid == uuid } }

    Map generateNewToken(String name) {
        tokens << [name: name, uuid: UUID.randomUUID().toString(), value: '11' + UUID.randomUUID().toString().replace('-', '')]
        [tokenUuid: tokens.last().uuid, plainValue: tokens.last().value]
    }
}
