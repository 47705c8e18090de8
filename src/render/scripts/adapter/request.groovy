// In pieces, because a string constant holds 65,535 bytes at most.
Map request = new groovy.json.JsonSlurperClassic().parseText(new String(['@REQUEST@'].join('').decodeBase64(), 'UTF-8'))
