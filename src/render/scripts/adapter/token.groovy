// Mints an API token, revokes the earlier ones that jenkube minted, and prints the new one as JSON.
import groovy.json.JsonOutput
import hudson.model.User
import jenkins.security.ApiTokenProperty

User account = User.getById(request.user, false)
Object store = account.getProperty(ApiTokenProperty).tokenStore
store.tokenListSortedByName.findAll { it.name == 'jenkube' }.each { store.revokeToken(it.uuid) }
Object token = store.generateNewToken('jenkube')
account.save()
println JsonOutput.toJson(token: token.plainValue, tokenUuid: token.tokenUuid)
