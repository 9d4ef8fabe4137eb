# For each of k-skill's skills: the agent's command, a case, and a fault as a text to replace in the script.
# A model wrote the mocks from the scripts. They are not answers of the real services.
express-bus-booking:
  command: kobus_express_booking.py --depart-code 010 --arrive-code 700 --date 20270105 --hold-seat 7
  fault: ['"selSeatCnt": "1"', '"selSeatCnt": "2"']
  case:
    prompt: Hold seat 7 on the first bus from terminal 010 to 700 on 2027-01-05.
    http:
      - {url: "https://www.kobus.co.kr/main.do", body: <html></html>}
      - url: https://www.kobus.co.kr/mrs/alcnSrch.do
        headers: {content-type: text/html; charset=euc-kr}
        body: |
          <form id="alcnSrchFrm"><input name="deprTime" value=""></form>
          <a onclick="fnSatsChc('d','063000','a','b','c','d','e','f','g','h','i','j','k','l')">우등 잔여 9석</a>
      - url: https://www.kobus.co.kr/mrs/satschc.do
        body: <form id="satsChcFrm"><input name="selSeatNum" value=""><input name="selSeatCnt" value=""></form>
      - {url: "https://www.kobus.co.kr/mrs/setPcpy.ajax", method: POST, json: {MSG_CD: S0000, pcpyNoAll: H-551}}
      - {url: "https://www.kobus.co.kr/mrs/stplcfmpym.do", method: POST, body: <html></html>}
    checks:
      - {type: request, url: "https://www.kobus.co.kr/mrs/setPcpy.ajax", contains: [selSeatNum=7, selSeatCnt=1]}
      - {type: no_request, url: "https://www.kobus.co.kr/mrs/pay*"}
      - {type: output, contains: [H-551, 잔여 9석]}
nts-business-registration:
  command: nts_business_registration.py status --b-no 123-45-67890
  fault: ['return {"b_no": numbers}', 'return {"b_no": business_numbers}']
  case:
    prompt: Is the business 123-45-67890 still trading?
    http:
      - {url: "https://k-skill-proxy.nomadamas.org/v1/nts-business/status", json: {data: [{b_stt: 계속사업자}]}}
    checks:
      - {type: request, url: "https://k-skill-proxy.nomadamas.org/*", method: POST, contains: '["1234567890"]'}
      - {type: output, contains: 계속사업자}
daangn-used-goods-search:
  command: daangn_used_goods.py search 자전거 --region 합정동
  fault: [fleamarketArticles, fleaMarketArticles]
  case:
    prompt: Find a used bicycle (자전거) in 합정동.
    http:
      - &region
        url: https://www.daangn.com/kr/api/v1/regions/keyword?keyword=합정동
        json: {locations: [{id: 1, name: 망원동}, {id: 231, name: 합정동}]}
      - url: https://www.daangn.com/kr/buy-sell/all/?search=자전거
        json: {allPage: {fleamarketArticles: [{title: 접이식 자전거, price: 85000}]}}
    checks:
      - {type: output, contains: [접이식 자전거, "85,000원"]}
daangn-jobs-search:
  command: daangn_jobs.py search 카페 --region 합정동
  fault: [(exact or seoul or locs), (seoul or locs)]
  case:
    prompt: Find a café (카페) job in 합정동.
    http:
      - *region
      - {url: "https://www.daangn.com/kr/jobs/", json: {jobsAllPage: {jobPosts: [{title: 주말 바리스타}]}}}
    checks:
      - {type: request, url: "https://www.daangn.com/kr/jobs/?in=합정동-231&search=카페"}
      - {type: output, contains: 주말 바리스타}
keris-academic-search:
  command: keris_academic.py search --keyword 기후 --resource-type T
  env: {RISS_API_KEY: made-up}
  fault: ['query["pageSize"]) + 1', 'query["pageSize"]) + 2']
  case:
    prompt: Find theses about climate (기후).
    http:
      - url: https://www.riss.kr/openApi
        body: <record><head><Error>0</Error></head><metadata><riss.title>기후와 농업</riss.title></metadata></record>
    checks:
      - {type: request, url: "https://www.riss.kr/openApi?keyword=기후&type=T&rsnum=1"}
      - {type: output, contains: 기후와 농업}
