package com.cloudbees.plugins.credentials

@Singleton
class SystemCredentialsProvider {
    List<Map> credentials = []
}
